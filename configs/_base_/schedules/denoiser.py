# Noise is made on the fly and never repeats, so a run is counted in steps.
optim_wrapper = dict(
    type='OptimWrapper',
    optimizer=dict(type='AdamW', lr=8e-3, betas=(0.9, 0.99), weight_decay=0.05, fused=True),
    clip_grad=dict(max_norm=1),
)
param_scheduler = [dict(type='mmseg.WarmupDecayLR', by_epoch=False)]
train_cfg = dict(type='IterBasedTrainLoop', max_iters=20000)
