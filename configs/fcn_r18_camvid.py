# The baseline for pcaunet_r18_camvid: MMSeg's head for ResNet-18, with the same losses and recipe.
_base_ = [
    '_base_/models/pcaunet_r18.py',
    '_base_/datasets/camvid.py',
    '_base_/schedules/fused_r50.py',
    '_base_/default_runtime.py',
]

model = dict(
    decode_head=dict(
        _delete_=True,
        type='FCNHead',
        in_channels=512,
        channels=128,
        num_classes=11,
        norm_cfg=dict(type='BN'),
        loss_decode=[dict(type='IoULoss'), dict(type='CrossEntropyLoss', avg_non_ignore=True)],
    )
)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
train_cfg = dict(max_epochs=12)
