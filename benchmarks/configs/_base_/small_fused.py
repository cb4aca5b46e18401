# The fused head on three stages of a ResNet-18 at half the width, from random weights.
model = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(
        type='SegDataPreProcessor',
        mean=[127.5] * 3,
        std=[127.5] * 3,
        pad_val=-1,
        size_divisor=16,
        test_cfg=dict(size_divisor=16),
    ),
    backbone=dict(
        type='ResNet',
        depth=18,
        stem_channels=32,
        base_channels=32,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(0, 1, 2),
    ),
    decode_head=dict(type='PCADecodeHead', in_channels=[32, 64, 128], in_index=[0, 1, 2]),
    test_cfg=dict(mode='whole'),
)
custom_hooks = [dict(type='PCAFitHook', size=128, scale=40)]
