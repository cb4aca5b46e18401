_base_ = [
    '../_base_/models/maskrcnn_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

model = dict(
    roi_head=dict(
        mask_roi_extractor=dict(roi_layer=dict(output_size=16)), mask_head=dict(type='PCAMaskHead')
    )
)
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
