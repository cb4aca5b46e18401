# The second of the two steps, on COCO JSON.
_base_ = [
    '../_base_/models/pcaunet_r50.py',
    '../_base_/datasets/crops.py',
    '../_base_/schedules/short.py',
    '../_base_/default_runtime.py',
]

train_dataloader = dict(
    dataset=dict(
        instances=dict(
            type='CocoInstanceDataset',
            ann_file='annotations/instances_train2017.json',
            photo_folder='train2017',
        )
    )
)
test_dataloader = dict(
    dataset=dict(
        instances=dict(
            type='CocoInstanceDataset',
            ann_file='annotations/instances_val2017.json',
            photo_folder='val2017',
        )
    )
)
default_hooks = dict(visualization=dict(type='InputVisualizationHook'))
