# For `join`, `denoise` and `noise-bench`.
_base_ = [
    '../_base_/models/two_step_r50.py',
    '../_base_/denoising/data_boxes.py',
    '../_base_/schedules/detector.py',
    '../_base_/detector_runtime.py',
]

steps = ('denoise_frcnn_r50_horse', 'denoise_pcaunet-att_r50_horse_crops')
model = dict(
    score_thr=0,
    # A mask holds exactly one shape, so its best box is kept whatever its score.
    detector=dict(test_cfg=dict(rcnn=dict(score_thr=0, max_per_img=1))),
    segmentor=dict(decode_head=dict(attention=True)),
)
test_evaluator = dict(_delete_=True, type='ShapeIoUMetric')
train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters=5000)
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=1000))
log_processor = dict(by_epoch=False)
