# MMPCA_DATA has images/, and masks/ in which each object has its own value.
_base_ = ['instances.py']

train_dataloader = dict(dataset=dict(type='InstanceFolderDataset', split='train'))
test_dataloader = dict(dataset=dict(type='InstanceFolderDataset', split='test'))
