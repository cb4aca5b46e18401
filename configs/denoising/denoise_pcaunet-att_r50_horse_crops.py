# The second of the two steps, on jittered true boxes.
_base_ = [
    '../_base_/models/pcaunet_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
]

model = dict(backbone=dict(frozen_stages=-1, norm_eval=False), decode_head=dict(attention=True))
optim_wrapper = dict(paramwise_cfg=dict(custom_keys={'decode_head.attention': dict(lr_mult=1)}))
train_dataloader = dict(
    dataset=dict(pipeline=[dict(type='CropShape', jitter=0.08), dict(type='PackSegInputs')])
)
test_dataloader = dict(dataset=dict(pipeline=[dict(type='CropShape'), dict(type='PackSegInputs')]))
