_base_ = ['pcaunet_r50.py']

model = dict(
    backbone=dict(depth=18, init_cfg=dict(checkpoint='hf://timm/resnet18.tv_in1k')),
    decode_head=dict(in_channels=512),
)
