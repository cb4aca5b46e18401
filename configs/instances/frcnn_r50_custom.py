# The first of the two steps, on your own instance-id masks.
_base_ = [
    '../_base_/models/frcnn_r50.py',
    '../_base_/datasets/folder_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

train_cfg = dict(max_epochs=24)
