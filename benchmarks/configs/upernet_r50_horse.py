_base_ = [
    '../../configs/_base_/models/peer_r50.py',
    '../../configs/_base_/datasets/horse.py',
    '../../configs/_base_/schedules/fused_r50.py',
    '../../configs/_base_/default_runtime.py',
]

model = dict(
    decode_head=dict(
        type='UPerHead', in_channels=[256, 512, 1024, 2048], in_index=[0, 1, 2, 3], channels=512
    )
)
