_base_ = [
    '_base_/models/pcaunet_r18.py',
    '_base_/datasets/camvid.py',
    '_base_/schedules/fused_r50.py',
    '_base_/default_runtime.py',
]

model = dict(decode_head=dict(num_classes=11, patch_size=16, num_components=16))
optim_wrapper = dict(optimizer=dict(lr=3e-4))
train_cfg = dict(max_epochs=12)
