_base_ = [
    '../_base_/models/two_step_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

steps = (
    'frcnn_r50_horse --work-dir work_dirs/frcnn_r18_horse --cfg-options'
    ' model.backbone.depth=18 model.backbone.init_cfg.checkpoint=hf://timm/resnet18.tv_in1k'
    ' model.neck.in_channels=64,128,256,512',
    'pcaunet_r50_horse_crops --work-dir work_dirs/pcaunet_r18_horse_crops --cfg-options'
    ' model.backbone.depth=18 model.backbone.init_cfg.checkpoint=hf://timm/resnet18.tv_in1k'
    ' model.decode_head.in_channels=512 optim_wrapper.optimizer.lr=3e-4',
)
model = dict(
    detector=dict(backbone=dict(depth=18), neck=dict(in_channels=[64, 128, 256, 512])),
    segmentor=dict(backbone=dict(depth=18), decode_head=dict(in_channels=512)),
)
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
default_hooks = dict(precision=dict(precision='auto'))  # the detector stays in float32
