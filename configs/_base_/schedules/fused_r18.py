_base_ = ['short.py']

optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys={'decode_head': dict(lr_mult=3)})
)
train_cfg = dict(max_epochs=100)
