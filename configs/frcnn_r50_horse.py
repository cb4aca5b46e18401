# The first of the two steps.
_base_ = [
    '_base_/models/frcnn_r50.py',
    '_base_/datasets/horse_instances.py',
    '_base_/schedules/detector.py',
    '_base_/detector_runtime.py',
]
