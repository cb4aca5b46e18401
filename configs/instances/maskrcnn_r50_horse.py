_base_ = [
    '../_base_/models/maskrcnn_r50.py',
    '../_base_/datasets/horse_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

test_evaluator = dict(_delete_=True, type='ShapeIoUMetric', long_side=384)
