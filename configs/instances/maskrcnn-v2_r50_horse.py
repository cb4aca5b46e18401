# The layers of torchvision's Mask R-CNN V2, at full width: batch norm in the neck and the heads,
# two convolutions in the RPN, and four before the box head's one fully connected layer.
_base_ = [
    '../_base_/models/maskrcnn_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

norm_cfg = dict(type='BN')
model = dict(
    neck=dict(out_channels=256, norm_cfg=norm_cfg),
    rpn_head=dict(in_channels=256, feat_channels=256, num_convs=2),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=256),
        bbox_head=dict(
            type='Shared4Conv1FCBBoxHead', in_channels=256, fc_out_channels=1024, norm_cfg=norm_cfg
        ),
        mask_roi_extractor=dict(out_channels=256),
        mask_head=dict(in_channels=256, conv_out_channels=256, norm_cfg=norm_cfg),
    ),
)
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
