_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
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
