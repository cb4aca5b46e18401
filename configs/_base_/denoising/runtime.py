# For runs that are counted in steps.
_base_ = ['../default_runtime.py']

default_hooks = dict(
    logger=dict(interval=200, log_metric_by_epoch=False),
    checkpoint=dict(by_epoch=False, interval=1000),
    visualization=dict(type='InputVisualizationHook'),
)
log_processor = dict(by_epoch=False, window_size=200)
