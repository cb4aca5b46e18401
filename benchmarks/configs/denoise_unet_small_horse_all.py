_base_ = [
    '_base_/small_peer.py',
    '../../configs/_base_/denoising/data_all.py',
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
pipeline = [dict(type='ResizeLongSide', size=128), dict(type='PackSegInputs')]
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=pipeline))
test_dataloader = dict(dataset=dict(pipeline=pipeline))
train_cfg = dict(max_iters=1000)
