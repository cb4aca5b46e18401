# COCO JSON: MMPCA_DATA has annotations/, train2017/ and val2017/.
_base_ = ['instances.py']

train_dataloader = dict(
    dataset=dict(
        type='CocoInstanceDataset',
        ann_file='annotations/instances_train2017.json',
        photo_folder='train2017',
    )
)
test_dataloader = dict(
    dataset=dict(
        type='CocoInstanceDataset',
        ann_file='annotations/instances_val2017.json',
        photo_folder='val2017',
    )
)
