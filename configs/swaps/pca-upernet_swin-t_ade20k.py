_base_ = ['mmseg::swin/swin-tiny-patch4-window7-in1k-pre_upernet_8xb2-160k_ade20k-512x512.py']

custom_imports = dict(imports=['mmpca'])
model = dict(
    # Swin has a norm layer for each output. One that no head reads would get no gradient, which
    # stops distributed training.
    backbone=dict(out_indices=(2, 3)),
    decode_head=dict(
        _delete_=True, type='PCADecodeHead', in_channels=768, in_index=1, num_classes=150
    ),
    auxiliary_head=dict(in_index=0),
)
