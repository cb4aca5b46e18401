# DINOv2 finds the object, and the first half of a ResNet-18 finds its edges.
_base_ = [
    '_base_/models/pcaunet_r18.py',
    '_base_/datasets/horse.py',
    '_base_/schedules/short.py',
    '_base_/default_runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='ParallelBackbones',
        backbones=dict(
            resnet=dict(
                _base_.model.backbone,
                num_stages=2,
                strides=(1, 2),
                dilations=(1, 1),
                out_indices=(0, 1),
            ),
            vit=dict(
                type='VisionTransformer',
                img_size=518,
                patch_size=14,
                patch_pad=0,
                patch_bias=True,
                embed_dims=384,
                num_heads=6,
                norm_cfg=dict(type='LN', eps=1e-6),
                final_norm=True,
                out_indices=(5, 8, 11),
                frozen_exclude=[f'layers.{block}.' for block in range(8, 12)],
                init_cfg=dict(type='Pretrained', checkpoint='hf://facebook/dinov2-small'),
            ),
        ),
    ),
    decode_head=dict(
        in_channels=[64, 128, 384, 384, 384],
        in_index=[0, 1, 2, 3, 4],
        patch_size=8,
        num_components=16,
        channels=128,
    ),
)
optim_wrapper = dict(
    optimizer=dict(lr=3e-4),
    paramwise_cfg=dict(
        custom_keys={'backbone.vit': dict(lr_mult=0.03), 'decode_head': dict(lr_mult=10)}
    ),
)
train_cfg = dict(max_epochs=24)
