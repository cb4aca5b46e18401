# `steps` holds the arguments of `mmpca train` for the detector and for the segmentor.
_base_ = [
    '_base_/models/two_step_r50.py',
    '_base_/datasets/horse_instances.py',
    '_base_/schedules/detector.py',
    '_base_/detector_runtime.py',
]

steps = ('frcnn_r50_horse', 'pcaunet_r50_horse_crops')
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
default_hooks = dict(precision=dict(precision='auto'))  # the detector stays in float32
