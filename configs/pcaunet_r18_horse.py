_base_ = [
    '_base_/models/pcaunet_r18.py',
    '_base_/datasets/horse.py',
    '_base_/schedules/short.py',
    '_base_/default_runtime.py',
]

optim_wrapper = dict(optimizer=dict(lr=3e-4))
