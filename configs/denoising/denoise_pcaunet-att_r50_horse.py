_base_ = [
    '../_base_/models/pcaunet_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
]

model = dict(backbone=dict(frozen_stages=-1, norm_eval=False), decode_head=dict(attention=True))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys={'decode_head.attention': dict(lr_mult=1)}))
