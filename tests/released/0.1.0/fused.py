custom_hooks = [
    dict(perturbations=2, scale=20, size=64, type='PCAFitHook'),
]
custom_imports = dict(
    imports=[
        'mmpca',
    ]
)
default_hooks = dict(
    checkpoint=dict(interval=20, max_keep_ckpts=2, save_optimizer=False, type='CheckpointHook'),
    guard=dict(type='RunGuardHook'),
    logger=dict(interval=40, type='LoggerHook'),
    precision=dict(channels_last=True, precision='float32', type='PrecisionHook'),
    visualization=dict(interval=1, type='SegVisualizationHook'),
)
default_scope = 'mmseg'
env_cfg = dict(
    cudnn_benchmark=False, dist_cfg=dict(backend='nccl'), mp_cfg=dict(opencv_num_threads=0)
)
load_from = None
log_processor = dict(by_epoch=True, window_size=40)
model = dict(
    backbone=dict(
        base_channels=8,
        depth=18,
        dilations=(
            1,
            1,
            1,
        ),
        frozen_stages=-1,
        init_cfg=None,
        norm_eval=False,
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
    data_preprocessor=dict(
        bgr_to_rgb=True,
        mean=[
            123.675,
            116.28,
            103.53,
        ],
        size_divisor=32,
        std=[
            58.395,
            57.12,
            57.375,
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
        num_classes=2,
        num_components=16,
        patch_size=8,
        type='PCADecodeHead',
    ),
    test_cfg=dict(mode='whole'),
    train_cfg=dict(),
    type='EncoderDecoder',
)
optim_wrapper = dict(
    clip_grad=dict(max_norm=1),
    optimizer=dict(
        betas=(
            0.9,
            0.99,
        ),
        fused=True,
        lr=0.003,
        type='AdamW',
        weight_decay=0.05,
    ),
    paramwise_cfg=dict(custom_keys=dict({'decode_head.conv_seg': dict(lr_mult=20)})),
    type='OptimWrapper',
)
param_scheduler = [
    dict(by_epoch=False, type='WarmupDecayLR'),
]
randomness = dict(seed=0)
resume = False
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        data_root='shapes',
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadMask'),
            dict(type='PackSegInputs'),
        ],
        split='test',
        type='MaskFolderDataset',
    ),
    num_workers=0,
    sampler=dict(shuffle=False, type='DefaultSampler'),
)
test_evaluator = dict(long_side=None, type='ShapeIoUMetric')
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadMask'),
    dict(type='PackSegInputs'),
]
train_cfg = dict(max_epochs=20, type='EpochBasedTrainLoop')
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        data_root='shapes',
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadMask'),
            dict(
                max_degrees=180,
                max_shift=8,
                size=(
                    64,
                    96,
                ),
                type='RandomWindow',
            ),
            dict(type='PackSegInputs'),
        ],
        split='train',
        type='MaskFolderDataset',
    ),
    num_workers=0,
    persistent_workers=False,
    sampler=dict(shuffle=True, type='DefaultSampler'),
)
train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadMask'),
    dict(
        max_degrees=180,
        max_shift=16,
        size=(
            128,
            128,
        ),
        type='RandomWindow',
    ),
    dict(type='PackSegInputs'),
]
tta_model = dict(type='SegTTAModel')
tta_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(
        transforms=[
            [
                dict(prob=0.0, type='RandomFlip'),
                dict(prob=1.0, type='RandomFlip'),
            ],
            [
                dict(type='LoadMask'),
            ],
            [
                dict(type='PackSegInputs'),
            ],
        ],
        type='TestTimeAug',
    ),
]
visualizer = dict(
    alpha=0.5,
    name='visualizer',
    type='SegLocalVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ],
)
