custom_imports = dict(
    imports=[
        'mmpca',
    ]
)
default_hooks = dict(
    checkpoint=dict(interval=100, max_keep_ckpts=2, type='CheckpointHook'),
    guard=dict(type='RunGuardHook'),
    logger=dict(interval=40, type='LoggerHook'),
    precision=dict(channels_last=True, precision='float32', type='mmseg.PrecisionHook'),
    visualization=dict(interval=1, score_thr=0.5, type='DetVisualizationHook'),
)
default_scope = 'mmdet'
env_cfg = dict(
    cudnn_benchmark=False, dist_cfg=dict(backend='nccl'), mp_cfg=dict(opencv_num_threads=0)
)
load_from = None
log_processor = dict(by_epoch=True, window_size=40)
model = dict(
    crop_size=32,
    detector=dict(
        _scope_='mmdet',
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
            norm_cfg=dict(requires_grad=True, type='BN'),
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
            style='pytorch',
            type='ResNet',
        ),
        data_preprocessor=dict(
            bgr_to_rgb=True,
            mean=[
                123.675,
                116.28,
                103.53,
            ],
            pad_size_divisor=32,
            std=[
                58.395,
                57.12,
                57.375,
            ],
            type='DetDataPreprocessor',
        ),
        neck=dict(
            in_channels=[
                8,
                16,
                32,
            ],
            num_outs=2,
            out_channels=16,
            start_level=1,
            type='FPN',
        ),
        roi_head=dict(
            bbox_head=dict(
                bbox_coder=dict(
                    target_means=[
                        0.0,
                        0.0,
                        0.0,
                        0.0,
                    ],
                    target_stds=[
                        0.1,
                        0.1,
                        0.2,
                        0.2,
                    ],
                    type='DeltaXYWHBBoxCoder',
                ),
                conv_out_channels=16,
                fc_out_channels=32,
                in_channels=16,
                loss_bbox=dict(loss_weight=1.0, type='L1Loss'),
                loss_cls=dict(loss_weight=1.0, type='CrossEntropyLoss', use_sigmoid=False),
                num_classes=2,
                reg_class_agnostic=False,
                roi_feat_size=7,
                type='Shared2FCBBoxHead',
            ),
            bbox_roi_extractor=dict(
                featmap_strides=[
                    8,
                ],
                out_channels=16,
                roi_layer=dict(output_size=7, sampling_ratio=0, type='RoIAlign'),
                type='SingleRoIExtractor',
            ),
            type='StandardRoIHead',
        ),
        rpn_head=dict(
            anchor_generator=dict(
                ratios=[
                    1.0,
                ],
                scales=[
                    4,
                ],
                strides=[
                    8,
                    16,
                ],
                type='AnchorGenerator',
            ),
            bbox_coder=dict(
                target_means=[
                    0.0,
                    0.0,
                    0.0,
                    0.0,
                ],
                target_stds=[
                    1.0,
                    1.0,
                    1.0,
                    1.0,
                ],
                type='DeltaXYWHBBoxCoder',
            ),
            feat_channels=16,
            in_channels=16,
            loss_bbox=dict(loss_weight=1.0, type='L1Loss'),
            loss_cls=dict(loss_weight=1.0, type='CrossEntropyLoss', use_sigmoid=True),
            type='RPNHead',
        ),
        test_cfg=dict(
            rcnn=dict(max_per_img=100, nms=dict(iou_threshold=0.5, type='nms'), score_thr=0.05),
            rpn=dict(
                max_per_img=100,
                min_bbox_size=0,
                nms=dict(iou_threshold=0.7, type='nms'),
                nms_pre=300,
            ),
        ),
        train_cfg=dict(
            rcnn=dict(
                assigner=dict(
                    ignore_iof_thr=-1,
                    match_low_quality=False,
                    min_pos_iou=0.5,
                    neg_iou_thr=0.5,
                    pos_iou_thr=0.5,
                    type='MaxIoUAssigner',
                ),
                debug=False,
                pos_weight=-1,
                sampler=dict(
                    add_gt_as_proposals=True,
                    neg_pos_ub=-1,
                    num=16,
                    pos_fraction=0.25,
                    type='RandomSampler',
                ),
            ),
            rpn=dict(
                allowed_border=-1,
                assigner=dict(
                    ignore_iof_thr=-1,
                    match_low_quality=True,
                    min_pos_iou=0.3,
                    neg_iou_thr=0.3,
                    pos_iou_thr=0.7,
                    type='MaxIoUAssigner',
                ),
                debug=False,
                pos_weight=-1,
                sampler=dict(
                    add_gt_as_proposals=False,
                    neg_pos_ub=-1,
                    num=256,
                    pos_fraction=0.5,
                    type='RandomSampler',
                ),
            ),
            rpn_proposal=dict(
                max_per_img=300,
                min_bbox_size=0,
                nms=dict(iou_threshold=0.7, type='nms'),
                nms_pre=500,
            ),
        ),
        type='FasterRCNN',
    ),
    segmentor=dict(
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
            std=[
                58.395,
                57.12,
                57.375,
            ],
            type='SegDataPreProcessor',
        ),
        decode_head=dict(in_channels=32, num_components=16, patch_size=16, type='PCADecodeHead'),
        test_cfg=dict(mode='whole'),
        type='EncoderDecoder',
    ),
    type='TwoStepSegmentor',
)
optim_wrapper = dict(
    clip_grad=dict(max_norm=1),
    optimizer=dict(
        betas=(
            0.9,
            0.99,
        ),
        fused=True,
        lr=0.005,
        type='AdamW',
        weight_decay=0.05,
    ),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.2))),
    type='OptimWrapper',
)
param_scheduler = [
    dict(by_epoch=False, type='mmseg.WarmupDecayLR'),
]
randomness = dict(seed=0)
resume = False
segmentor = dict(
    backbone=dict(depth=50, type='ResNet'),
    data_preprocessor=dict(
        bgr_to_rgb=True,
        mean=[
            123.675,
            116.28,
            103.53,
        ],
        std=[
            58.395,
            57.12,
            57.375,
        ],
        type='SegDataPreProcessor',
    ),
    decode_head=dict(in_channels=2048, type='PCADecodeHead'),
    test_cfg=dict(mode='whole'),
    type='EncoderDecoder',
)
steps = (
    'frcnn_r50_horse',
    'pcaunet_r50_horse_crops',
)
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        ann_file='coco.json',
        data_root='scenes',
        indices=6,
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(
                keep_ratio=True,
                scale=(
                    96,
                    96,
                ),
                type='Resize',
            ),
            dict(type='LoadAnnotations', with_mask=True),
            dict(
                meta_keys=(
                    'img_id',
                    'img_path',
                    'seg_map_path',
                    'ori_shape',
                    'img_shape',
                    'scale_factor',
                    'instances',
                ),
                type='PackDetInputs',
            ),
        ],
        test_mode=True,
        type='CocoInstanceDataset',
    ),
    num_workers=0,
    sampler=dict(shuffle=False, type='DefaultSampler'),
)
test_evaluator = dict(long_side=384, type='ShapeIoUMetric')
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(
        keep_ratio=True,
        scale=(
            384,
            384,
        ),
        type='Resize',
    ),
    dict(type='LoadAnnotations', with_mask=True),
    dict(
        meta_keys=(
            'img_id',
            'img_path',
            'seg_map_path',
            'ori_shape',
            'img_shape',
            'scale_factor',
            'instances',
        ),
        type='PackDetInputs',
    ),
]
train_cfg = dict(max_epochs=1, type='EpochBasedTrainLoop')
train_dataloader = dict(
    batch_size=2,
    dataset=dict(
        ann_file='coco.json',
        data_root='scenes',
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(type='LoadAnnotations', with_mask=True),
            dict(scale_factor=1.0, type='Resize'),
            dict(type='PackDetInputs'),
        ],
        type='CocoInstanceDataset',
    ),
    num_workers=0,
    persistent_workers=False,
    sampler=dict(shuffle=True, type='DefaultSampler'),
)
train_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='LoadAnnotations', with_mask=True),
    dict(
        keep_ratio=True,
        scales=[
            (
                320,
                320,
            ),
            (
                352,
                352,
            ),
            (
                384,
                384,
            ),
        ],
        type='RandomChoiceResize',
    ),
    dict(prob=0.5, type='RandomFlip'),
    dict(type='mmseg.JitterColour'),
    dict(type='PackDetInputs'),
]
tta_model = dict(
    tta_cfg=dict(max_per_img=100, nms=dict(iou_threshold=0.5, type='nms')), type='DetTTAModel'
)
visualizer = dict(
    alpha=0.5,
    name='visualizer',
    type='DetLocalVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ],
)
