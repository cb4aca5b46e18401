_base_ = [
    '_base_/small_peer.py',
    '../../configs/_base_/denoising/data_aligned.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(
    decode_head=dict(
        type='DepthwiseSeparableASPPHead',
        in_channels=128,
        channels=64,
        dilations=(1, 2, 4, 6),
        c1_in_channels=32,
        c1_channels=24,
    ),
)
train_cfg = dict(max_iters=2000)
