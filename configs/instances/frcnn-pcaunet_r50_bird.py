_base_ = [
    '../_base_/models/two_step_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

steps = (
    'frcnn_r50_horse --work-dir work_dirs/frcnn_r50_bird --cfg-options'
    ' train_dataloader.dataset.masks.type=FlycatcherDataset'
    ' test_dataloader.dataset.masks.type=FlycatcherDataset',
    'pcaunet_r50_horse_crops --work-dir work_dirs/pcaunet_r50_bird_crops --cfg-options'
    ' train_dataloader.dataset.instances.masks.type=FlycatcherDataset'
    ' test_dataloader.dataset.instances.masks.type=FlycatcherDataset custom_hooks.0.scale=60',
)
train_dataloader = dict(dataset=dict(masks=dict(type='FlycatcherDataset')))
test_dataloader = dict(dataset=dict(masks=dict(type='FlycatcherDataset')))
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
default_hooks = dict(precision=dict(precision='auto'))  # the detector stays in float32
