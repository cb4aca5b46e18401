# Our fused head with bilinear upsampling in place of the basis.
_base_ = [
    '_base_/peer_r18.py',
    '../../configs/_base_/datasets/horse.py',
    '../../configs/_base_/schedules/fused_r18.py',
    '../../configs/_base_/default_runtime.py',
]

model = dict(
    decode_head=dict(
        type='FusedBilinearHead',
        in_channels=[64, 128, 256, 512],
        in_index=[0, 1, 2, 3],
        feature_stride=[4, 8, 16, 32],
        channels=96,
    )
)
