# The small backbone and our losses with no head: a rival's config adds its own.
_base_ = ['small_fused.py']

model = dict(
    decode_head=dict(
        _delete_=True,
        num_classes=2,
        dropout_ratio=0,
        norm_cfg=dict(type='BN'),
        loss_decode=[dict(type='IoULoss'), dict(type='CrossEntropyLoss', avg_non_ignore=True)],
    )
)
custom_hooks = []
