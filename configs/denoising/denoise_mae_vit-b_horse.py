_base_ = [
    '../_base_/models/peer_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='VisionTransformer',
        patch_bias=True,
        norm_cfg=dict(type='LN', eps=1e-12),
        final_norm=True,
        init_cfg=dict(type='Pretrained', checkpoint='hf://facebook/vit-mae-base'),
    ),
    decode_head=dict(type='MAEDecodeHead', in_channels=768, channels=256),
)
optim_wrapper = dict(optimizer=dict(lr=5e-5))
