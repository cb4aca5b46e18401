# The gated head on three stages of a ResNet-18. The backbone sees the mask at half its resolution,
# and the gates at full resolution.
model = dict(
    type='PCASegmentor',
    data_preprocessor=dict(
        type='SegDataPreProcessor',
        mean=[127.5] * 3,
        std=[127.5] * 3,
        pad_val=-1,
        size_divisor=32,
        test_cfg=dict(size_divisor=32),
    ),
    backbone=dict(
        type='KeepInput',
        shrink=2,
        backbone=dict(
            type='ResNet',
            depth=18,
            stem_channels=64,
            base_channels=64,
            num_stages=3,
            strides=(1, 2, 2),
            dilations=(1, 1, 1),
            out_indices=(0, 1, 2),
            init_cfg=dict(type='Pretrained', checkpoint='hf://timm/resnet18.tv_in1k'),
        ),
    ),
    decode_head=dict(
        type='GatedPCAHead', in_channels=[64, 128, 256], in_index=[0, 1, 2], patch_size=16
    ),
    test_cfg=dict(mode='whole'),
)
custom_hooks = [dict(type='PCAFitHook')]
