_base_ = [
    '../_base_/models/two_step_r50.py',
    '../_base_/datasets/folder_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

steps = ('frcnn_r50_custom', 'pcaunet_r50_custom_crops')
train_cfg = dict(max_epochs=24)
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
default_hooks = dict(precision=dict(precision='auto'))  # the detector stays in float32
