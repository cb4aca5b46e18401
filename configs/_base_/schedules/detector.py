optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='AdamW', lr=5e-4, betas=(0.9, 0.99), weight_decay=0.05, fused=True),
    paramwise_cfg=dict(
        custom_keys={
            'backbone': dict(lr_mult=0.2),
            'mask_head': dict(lr_mult=4),
            'mask_head.conv_logits': dict(lr_mult=20),
        }
    ),
    clip_grad=dict(max_norm=1),
)
param_scheduler = [dict(type='mmseg.WarmupDecayLR', by_epoch=False)]
train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=6)
