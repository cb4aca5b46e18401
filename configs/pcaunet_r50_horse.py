_base_ = [
    '_base_/models/pcaunet_r50.py',
    '_base_/datasets/horse.py',
    '_base_/schedules/short.py',
    '_base_/default_runtime.py',
]
