# For a model that learns from clean, aligned shapes.
_base_ = ['data_aligned.py', '../schedules/denoiser.py', '../default_runtime.py']

train_dataloader = dict(
    batch_size=32,
    dataset=dict(noises=[], pipeline=[dict(type='PackSegInputs', meta_keys=['sample_idx'])]),
)
optim_wrapper = dict(optimizer=dict(lr=1e-3, weight_decay=0), clip_grad=None)
default_hooks = dict(
    logger=dict(interval=200, log_metric_by_epoch=False),
    checkpoint=dict(by_epoch=False, interval=1000),
    visualization=dict(type='InputVisualizationHook'),
    precision=dict(precision='float32'),
)
log_processor = dict(by_epoch=False, window_size=200)
