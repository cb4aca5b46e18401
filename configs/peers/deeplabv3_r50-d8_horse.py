# The paper's DeepLabV3, of 42 M parameters.
_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/datasets/horse.py',
    '../_base_/schedules/fused_r50.py',
    '../_base_/default_runtime.py',
]

model = dict(
    backbone=dict(strides=(1, 2, 1, 1), dilations=(1, 1, 2, 4), contract_dilation=True),
    decode_head=dict(type='ASPPHead', in_channels=2048, channels=256, dilations=(1, 12, 24, 36)),
)
