_base_ = [
    '_base_/peer_r18.py',
    '../../configs/_base_/datasets/horse.py',
    '../../configs/_base_/schedules/fused_r18.py',
    '../../configs/_base_/default_runtime.py',
]

model = dict(
    decode_head=dict(
        type='SegformerHead', in_channels=[64, 128, 256, 512], in_index=[0, 1, 2, 3], channels=256
    )
)
