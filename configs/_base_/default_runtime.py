custom_imports = dict(imports=['mmpca'])
default_scope = 'mmseg'
randomness = dict(seed=0)
env_cfg = dict(
    cudnn_benchmark=False,  # test images differ in size, and each size would be tuned anew
    mp_cfg=dict(opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'),  # gloo takes its place where there is no GPU
)

default_hooks = dict(
    logger=dict(type='LoggerHook', interval=40),
    checkpoint=dict(type='CheckpointHook', interval=5, max_keep_ckpts=2),
    visualization=dict(type='SegVisualizationHook', interval=1),
    precision=dict(type='PrecisionHook', precision='auto', channels_last=True),
)
visualizer = dict(
    type='SegLocalVisualizer',
    name='visualizer',
    vis_backends=[dict(type='LocalVisBackend')],
    alpha=0.5,
)
log_processor = dict(by_epoch=True, window_size=40)
tta_model = dict(type='SegTTAModel')
load_from = None
resume = False
