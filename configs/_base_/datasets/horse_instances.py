# Each mask is one object, and gives its box.
_base_ = ['instances.py']

train_dataloader = dict(
    dataset=dict(type='MaskInstanceDataset', masks=dict(type='WeizmannHorseDataset', split='train'))
)
test_dataloader = dict(
    dataset=dict(type='MaskInstanceDataset', masks=dict(type='WeizmannHorseDataset', split='test'))
)
