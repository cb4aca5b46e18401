# The head has the sizes of MMSeg's stock config.
_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/datasets/horse.py',
    '../_base_/schedules/fused_r50.py',
    '../_base_/default_runtime.py',
]

model = dict(
    backbone=dict(strides=(1, 2, 1, 1), dilations=(1, 1, 2, 4), contract_dilation=True),
    decode_head=dict(
        type='DepthwiseSeparableASPPHead',
        in_channels=2048,
        channels=512,
        dilations=(1, 12, 24, 36),
        c1_in_channels=256,
        c1_channels=48,
    ),
)
