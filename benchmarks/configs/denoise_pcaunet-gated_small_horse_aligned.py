_base_ = [
    '_base_/small_fused.py',
    '../../configs/_base_/denoising/data_aligned.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(
    backbone=dict(_delete_=True, type='KeepInput', backbone=_base_.model.backbone),
    decode_head=dict(type='GatedPCAHead'),
)
train_cfg = dict(max_iters=3000)
