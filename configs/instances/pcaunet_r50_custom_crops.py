# The second of the two steps, on your own instance-id masks.
_base_ = [
    '../_base_/models/pcaunet_r50.py',
    '../_base_/datasets/crops.py',
    '../_base_/schedules/short.py',
    '../_base_/default_runtime.py',
]

train_dataloader = dict(dataset=dict(instances=dict(type='InstanceFolderDataset', split='train')))
test_dataloader = dict(dataset=dict(instances=dict(type='InstanceFolderDataset', split='test')))
default_hooks = dict(visualization=dict(type='InputVisualizationHook'))
