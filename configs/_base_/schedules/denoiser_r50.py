_base_ = ['denoiser.py']

optim_wrapper = dict(
    optimizer=dict(lr=3e-4), paramwise_cfg=dict(custom_keys={'decode_head': dict(lr_mult=10)})
)
