_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(
        strides=(1, 2, 1, 1),
        dilations=(1, 1, 2, 4),
        contract_dilation=True,
        frozen_stages=-1,
        norm_eval=False,
    ),
    decode_head=dict(
        type='DepthwiseSeparableASPPHead',
        in_channels=2048,
        channels=512,
        dilations=(1, 12, 24, 36),
        c1_in_channels=256,
        c1_channels=48,
    ),
)
