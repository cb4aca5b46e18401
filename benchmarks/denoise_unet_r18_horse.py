# The U-Net of presets.py, on the paper's three noises. It needs benchmarks/ in PYTHONPATH.
_base_ = [
    '../configs/_base_/denoising/data.py',
    '../configs/_base_/schedules/denoiser_r18.py',
    '../configs/_base_/denoising/runtime.py',
]

custom_imports = dict(imports=['mmpca', 'presets_peers'])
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
    backbone=dict(type='SmpNetwork', architecture='Unet', encoder='resnet18.a1_in1k', classes=2),
    decode_head=dict(
        type='LogitsHead',
        num_classes=2,
        loss_decode=[dict(type='IoULoss'), dict(type='MeanCrossEntropy')],
        dropout_ratio=0,
    ),
    test_cfg=dict(mode='whole'),
)
optim_wrapper = dict(
    optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=dict(encoder=dict(lr_mult=1 / 3)))
)
train_dataloader = dict(batch_size=32)
train_cfg = dict(max_iters=4000)
