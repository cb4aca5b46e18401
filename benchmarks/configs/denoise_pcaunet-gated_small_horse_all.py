# The gated ResNet-18 at half the width, from random weights.
_base_ = [
    '../../configs/_base_/models/gated_r18.py',
    '../../configs/_base_/denoising/data_all.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(backbone=dict(stem_channels=32, base_channels=32, init_cfg=None)),
    decode_head=dict(in_channels=[32, 64, 128]),
)
train_dataloader = dict(batch_size=4)
train_cfg = dict(max_iters=8000)
