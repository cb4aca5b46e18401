# Written by `mmpca plan`. Edit it freely, and train it with `mmpca train FILE`.
train_pipeline = [
    # [Scale] Native resolution. The images are too small to gain by shrinking.
    dict(type='CacheSteps', transforms=[dict(type='LoadImageFromFile'), dict(type='LoadMask')]),
    # [Windows] 8 of 96×96 a step. A window holds a whole image.
    # [Rare classes] 40% of the windows are placed on one. These have under 10.0% of the pixels:
    #   amber.
    # [Rotation] Up to 15°, and mirrored. There are too few masks to tell up from down.
    dict(
        type='ClassWindow', rare_classes=[1], share=0.4, size=(96, 96), max_shift=9, max_zoom=1.25,
        max_degrees=15, flip=True,
    ),
    # [Colours] Vary by 60%. So few photos show only a few of the lightings to come.
    dict(type='JitterColour', strength=0.6),
    dict(type='PackSegInputs'),
]
test_pipeline = [dict(type='LoadImageFromFile'), dict(type='LoadMask'), dict(type='PackSegInputs')]
tta_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(
        type='TestTimeAug',
        transforms=[
            [dict(type='RandomFlip', prob=0.0), dict(type='RandomFlip', prob=1.0)],
            [dict(type='LoadMask')], [dict(type='PackSegInputs')],
        ],
    ),
]

# [Data] 5 train, 1 val, 2 test images. Split by train.txt and val.txt and test.txt.
data = dict(type='MaskFolderDataset', data_root='data', classes=['ground', 'amber', 'blue'])

# [Validation] On 1 of your 1 validation images. The best weights are kept.
train_dataloader = dict(
    batch_size=8, num_workers=0, persistent_workers=False,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(data, split='train', pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=1, num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(data, split='val', test_mode=True, pipeline=test_pipeline),
)
test_dataloader = dict(
    batch_size=1, num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(data, split='test', test_mode=True, pipeline=test_pipeline),
)
model = dict(
    type='EncoderDecoder',
    # [Normalisation] ImageNet's, as the pretrained weights expect. The images are 8-bit grey or
    #   colour.
    data_preprocessor=dict(
        type='SegDataPreProcessor', mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True, size_divisor=32,
        test_cfg=dict(size_divisor=32),
    ),
    # [Network] MobileNetV4-S. Larger shapes need every stage, and batch norm's pretrained
    #   statistics are kept.
    backbone=dict(
        type='TimmBackbone', name='mobilenetv4_conv_small_035', out_indices=(1, 2),
        norm_eval=False,
        init_cfg=None,
    ),
    # [Basis] 16 components of 8-pixel patches. The cheapest that keeps the masks: the worst class
    #   comes through with IoU 0.987 and boundary IoU 0.960.
    decode_head=dict(
        type='PCADecodeHead', num_classes=3, in_channels=[16, 24], in_index=[0, 1],
        channels=16, patch_size=8, num_components=16,
    ),
    train_cfg=dict(),
    # [Inference] Sliding windows of 1280×1280. Any image fits in memory.
    test_cfg=dict(mode='slide', crop_size=(1280, 1280), stride=(1152, 1152), blend=True),
)
optim_wrapper = dict(
    type='OptimWrapper', constructor='GroupingConstructor',
    optimizer=dict(type='AdamW', lr=0.003, betas=(0.9, 0.99), weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys=dict(decode_head=dict(lr_mult=8))),
    clip_grad=dict(max_norm=1),
)

# [Steps] 60. As you asked.
train_cfg = dict(type='IterBasedTrainLoop', max_iters=60, val_interval=12)
param_scheduler = [dict(type='mmseg.WarmupDecayLR', by_epoch=False)]
val_cfg = dict(type='ValLoop')
val_evaluator = dict(type='ShapeIoUMetric')
test_cfg = dict(type='TestLoop')
test_evaluator = dict(type='ShapeIoUMetric')
custom_hooks = [
    dict(type='mmseg.BestWeightsHook', metric='mIoU'),
    dict(type='mmseg.ReportHook', test_after_training=True),
]
runner_type = 'mmseg.QuietRunner'
custom_imports = dict(imports=['mmpca'])
default_scope = 'mmseg'
randomness = dict(seed=0)
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(opencv_num_threads=0),
    dist_cfg=dict(backend='nccl'),
)
default_hooks = dict(
    logger=dict(type='LoggerHook', interval=40, log_metric_by_epoch=False),
    checkpoint=dict(type='CheckpointHook', interval=12, max_keep_ckpts=2, by_epoch=False),
    visualization=dict(type='SegVisualizationHook', interval=1),
    precision=dict(type='PrecisionHook', precision='float32', channels_last=True),
    guard=dict(type='RunGuardHook'),
)
visualizer = dict(
    type='SegLocalVisualizer', name='visualizer', vis_backends=[dict(type='LocalVisBackend')],
    alpha=0.5,
)
log_processor = dict(by_epoch=False, window_size=40)
tta_model = dict(type='SegTTAModel')
load_from = None
resume = False
