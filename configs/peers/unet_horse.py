# The paper's U-Net, from random weights. It has 124 M parameters where the paper's has 126 M,
# because it upsamples by transposed convolutions.
_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/datasets/horse.py',
    '../_base_/schedules/fused_r50.py',
    '../_base_/default_runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='UNet',
        base_channels=128,
        upsample_cfg=dict(type='DeconvModule', kernel_size=2),
    ),
    decode_head=dict(
        type='FCNHead', in_channels=128, channels=128, num_convs=0, concat_input=False
    ),
)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
