# Your own data: MMPCA_DATA is a folder with images/ and masks/.
_base_ = [
    '../_base_/models/gated_r18.py',
    '../_base_/denoising/data_all.py',
    '../_base_/schedules/denoiser_r18.py',
    '../_base_/denoising/runtime.py',
]

train_dataloader = dict(dataset=dict(masks=dict(type='MaskFolderDataset')))
test_dataloader = dict(dataset=dict(masks=dict(type='MaskFolderDataset')))
