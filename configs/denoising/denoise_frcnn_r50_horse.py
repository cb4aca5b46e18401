# The first of the two steps: it finds the clean shape's box in a noisy mask.
_base_ = [
    '../_base_/models/frcnn_r50.py',
    '../_base_/denoising/data_boxes.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters=5000)
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=1000))
log_processor = dict(by_epoch=False)
