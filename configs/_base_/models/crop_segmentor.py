# The model of the `_crops` configs, under another name, for a config that also has a detector.
segmentor = dict(
    type='PCASegmentor',
    data_preprocessor=dict(
        type='SegDataPreProcessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
    backbone=dict(type='ResNet', depth=50),
    decode_head=dict(type='PCADecodeHead', in_channels=2048),
    test_cfg=dict(mode='whole'),
)
