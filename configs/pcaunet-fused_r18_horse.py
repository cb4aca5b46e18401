_base_ = [
    '_base_/models/pcaunet_r18.py',
    '_base_/datasets/horse.py',
    '_base_/schedules/fused_r18.py',
    '_base_/default_runtime.py',
]

model = dict(
    backbone=dict(norm_eval=False, init_cfg=dict(checkpoint='hf://timm/resnet18.a1_in1k')),
    decode_head=dict(
        in_channels=[64, 128, 256, 512], in_index=[0, 1, 2, 3], patch_size=8, num_components=16
    ),
)
