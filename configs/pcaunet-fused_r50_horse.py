_base_ = [
    '_base_/models/pcaunet_r50.py',
    '_base_/datasets/horse.py',
    '_base_/schedules/fused_r50.py',
    '_base_/default_runtime.py',
]

model = dict(
    decode_head=dict(
        in_channels=[256, 512, 1024, 2048], in_index=[0, 1, 2, 3], patch_size=8, num_components=16
    )
)
