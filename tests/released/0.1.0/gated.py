custom_hooks = [
    dict(max_masks=8, perturbations=1, type='PCAFitHook'),
]
custom_imports = dict(
    imports=[
        'mmpca',
    ]
)
default_hooks = dict(
    checkpoint=dict(
        by_epoch=False, interval=1000, max_keep_ckpts=2, save_optimizer=False, type='CheckpointHook'
    ),
    guard=dict(type='RunGuardHook'),
    logger=dict(interval=200, log_metric_by_epoch=False, type='LoggerHook'),
    precision=dict(channels_last=True, precision='float32', type='PrecisionHook'),
    visualization=dict(interval=1, type='InputVisualizationHook'),
)
default_scope = 'mmseg'
env_cfg = dict(
    cudnn_benchmark=False, dist_cfg=dict(backend='nccl'), mp_cfg=dict(opencv_num_threads=0)
)
load_from = None
log_processor = dict(by_epoch=False, window_size=200)
model = dict(
    backbone=dict(
        backbone=dict(
            base_channels=8,
            depth=18,
            dilations=(
                1,
                1,
                1,
            ),
            num_stages=3,
            out_indices=(
                0,
                1,
                2,
            ),
            stem_channels=8,
            strides=(
                1,
                2,
                2,
            ),
            type='ResNet',
        ),
        shrink=2,
        type='KeepInput',
    ),
    data_preprocessor=dict(
        mean=[
            127.5,
            127.5,
            127.5,
        ],
        pad_val=-1,
        size_divisor=32,
        std=[
            127.5,
            127.5,
            127.5,
        ],
        test_cfg=dict(size_divisor=32),
        type='SegDataPreProcessor',
    ),
    decode_head=dict(
        channels=16,
        in_channels=[
            8,
            16,
            32,
        ],
        in_index=[
            0,
            1,
            2,
        ],
        patch_size=16,
        type='GatedPCAHead',
    ),
    test_cfg=dict(mode='whole'),
    type='EncoderDecoder',
)
noises = [
    dict(type='RealImageNoise'),
    dict(type='OcclusionNoise'),
    dict(type='ThresholdedProbabilityNoise'),
    dict(type='SaltAndPepperNoise'),
    dict(type='CircleNoise'),
]
optim_wrapper = dict(
    clip_grad=dict(max_norm=1),
    optimizer=dict(
        betas=(
            0.9,
            0.99,
        ),
        fused=True,
        lr=0.01,
        type='AdamW',
        weight_decay=0.05,
    ),
    type='OptimWrapper',
)
param_scheduler = [
    dict(by_epoch=False, type='mmseg.WarmupDecayLR'),
]
pipeline = [
    dict(type='PackSegInputs'),
]
randomness = dict(seed=0)
resume = False
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        masks=dict(data_root='shapes', indices=4, split='test', type='MaskFolderDataset'),
        noises=[
            dict(type='RealImageNoise'),
            dict(type='OcclusionNoise'),
            dict(type='ThresholdedProbabilityNoise'),
            dict(type='SaltAndPepperNoise'),
            dict(type='CircleNoise'),
        ],
        pipeline=[
            dict(type='PackSegInputs'),
        ],
        test_mode=True,
        type='mmseg.DenoisingDataset',
    ),
    num_workers=0,
    sampler=dict(shuffle=False, type='DefaultSampler'),
)
test_evaluator = dict(type='ShapeIoUMetric')
train_cfg = dict(max_iters=60, type='IterBasedTrainLoop')
train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        masks=dict(data_root='shapes', indices=16, split='train', type='MaskFolderDataset'),
        noises=[
            dict(type='RealImageNoise'),
            dict(type='OcclusionNoise'),
            dict(type='ThresholdedProbabilityNoise'),
            dict(type='SaltAndPepperNoise'),
            dict(type='CircleNoise'),
        ],
        pipeline=[
            dict(type='PackSegInputs'),
        ],
        pose=dict(
            max_degrees=10,
            max_shift=16,
            max_stretch=1.15,
            size=(
                192,
                256,
            ),
            type='RandomPose',
        ),
        type='mmseg.DenoisingDataset',
    ),
    num_workers=0,
    sampler=dict(type='mmseg.SeededSampler'),
)
tta_model = dict(type='SegTTAModel')
visualizer = dict(
    alpha=0.5,
    name='visualizer',
    type='SegLocalVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ],
)
