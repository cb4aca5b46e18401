# The first of the two steps, on COCO JSON.
_base_ = [
    '../_base_/models/frcnn_r50_80_classes.py',
    '../_base_/datasets/coco_instances.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

train_cfg = dict(max_epochs=24)
