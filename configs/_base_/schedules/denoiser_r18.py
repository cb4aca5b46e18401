_base_ = ['denoiser.py']

optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys={'decode_head': dict(lr_mult=8)})
)
train_cfg = dict(max_iters=13600)
