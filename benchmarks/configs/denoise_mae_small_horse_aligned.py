_base_ = [
    '_base_/small_peer.py',
    '../../configs/_base_/denoising/data_aligned.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='VisionTransformer',
        img_size=128,
        embed_dims=192,
        num_layers=4,
        num_heads=6,
        patch_bias=True,
        final_norm=True,
    ),
    decode_head=dict(
        type='MAEDecodeHead', in_channels=192, channels=256, num_layers=2, num_heads=6
    ),
)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
train_cfg = dict(max_iters=2000)
