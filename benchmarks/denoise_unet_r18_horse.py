# The U-Net of presets.py, on the paper's three noises. It needs benchmarks/ in PYTHONPATH.
_base_ = [
    '../configs/_base_/models/gated_r18.py',  # for its preprocessor
    '../configs/_base_/denoising/data.py',
    '../configs/_base_/schedules/denoiser_r18.py',
    '../configs/_base_/denoising/runtime.py',
]

custom_imports = dict(imports=['mmpca', 'presets_peers'])
model = dict(
    backbone=dict(
        _delete_=True, type='SmpNetwork', architecture='Unet', encoder='resnet18.a1_in1k', classes=2
    ),
    decode_head=dict(
        _delete_=True,
        type='LogitsHead',
        num_classes=2,
        loss_decode=[dict(type='IoULoss'), dict(type='MeanCrossEntropy')],
        dropout_ratio=0,
    ),
)
custom_hooks: list[dict] = []
optim_wrapper = dict(
    optimizer=dict(lr=3e-3), paramwise_cfg=dict(custom_keys=dict(encoder=dict(lr_mult=1 / 3)))
)
train_dataloader = dict(batch_size=32)
train_cfg = dict(max_iters=4000)
