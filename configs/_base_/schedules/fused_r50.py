# For a head with several layers, all of which start from random weights.
_base_ = ['short.py']

optim_wrapper = dict(paramwise_cfg=dict(custom_keys={'decode_head': dict(lr_mult=10)}))
