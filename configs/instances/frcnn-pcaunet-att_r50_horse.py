_base_ = [
    '../_base_/models/two_step_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

steps = (
    'frcnn_r50_horse',
    'pcaunet_r50_horse_crops --work-dir work_dirs/pcaunet-att_r50_horse_crops --cfg-options'
    ' model.decode_head.attention=True',
)
model = dict(segmentor=dict(decode_head=dict(attention=True)))
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
default_hooks = dict(precision=dict(precision='auto'))  # the detector stays in float32
