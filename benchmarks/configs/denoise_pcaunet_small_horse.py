# The paper's head, on the last feature map alone.
_base_ = [
    '_base_/small_fused.py',
    '../../configs/_base_/denoising/data.py',
    '../../configs/_base_/schedules/denoiser.py',
    '../../configs/_base_/denoising/runtime.py',
]

model = dict(decode_head=dict(in_channels=128, in_index=2, patch_size=16, num_components=32))
pipeline = [dict(type='ResizeLongSide', size=128), dict(type='PackSegInputs')]
train_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=pipeline))
test_dataloader = dict(dataset=dict(pipeline=pipeline))
train_cfg = dict(max_iters=3000)
