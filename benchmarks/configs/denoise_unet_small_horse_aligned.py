_base_ = [
    '_base_/small_peer.py',
    '../../configs/_base_/denoising/data_aligned.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='UNet',
        base_channels=32,
        upsample_cfg=dict(type='DeconvModule', kernel_size=2),
    ),
    decode_head=dict(type='FCNHead', in_channels=32, channels=32, num_convs=0, concat_input=False),
)
train_cfg = dict(max_iters=500)
