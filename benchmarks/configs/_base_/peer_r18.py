# The backbone and losses of pcaunet-fused_r18_horse with no head: a rival's config adds its own.
_base_ = ['../../../configs/_base_/models/pcaunet_r50.py']

model = dict(
    backbone=dict(
        depth=18, norm_eval=False, init_cfg=dict(checkpoint='hf://timm/resnet18.a1_in1k')
    ),
    decode_head=dict(
        _delete_=True,
        num_classes=2,
        dropout_ratio=0,
        norm_cfg=dict(type='BN'),
        loss_decode=[dict(type='IoULoss'), dict(type='CrossEntropyLoss', avg_non_ignore=True)],
    ),
)
custom_hooks = []
