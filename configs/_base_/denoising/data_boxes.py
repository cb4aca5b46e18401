# For a detector: a noisy mask is the image, and the clean shape's box is its annotation.
_base_ = ['data.py']

one_class = dict(classes=['shape'], palette=[(255, 64, 160)])
pipeline = [
    dict(type='BoxShape'),
    dict(type='LoadAnnotations'),
    dict(type='Resize', scale_factor=1.0),
    dict(
        type='PackDetInputs',
        meta_keys=('img_id', 'ori_shape', 'img_shape', 'scale_factor', 'instances', 'photo'),
    ),
]
train_dataloader = dict(batch_size=4, dataset=dict(metainfo=one_class, pipeline=pipeline))
test_dataloader = dict(dataset=dict(metainfo=one_class, pipeline=pipeline))
test_evaluator = dict(_delete_=True, type='CocoMetric', metric='bbox')
