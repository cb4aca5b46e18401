_base_ = [
    '_base_/peer_r18.py',
    '../../configs/_base_/datasets/horse.py',
    '../../configs/_base_/schedules/fused_r18.py',
    '../../configs/_base_/default_runtime.py',
]

model = dict(
    backbone=dict(
        _delete_=True,
        type='PIDNet',
        channels=32,
        init_cfg=dict(
            type='Pretrained',
            checkpoint='https://download.openmmlab.com/mmsegmentation/v0.5/pretrain/pidnet/'
            'pidnet-s_imagenet1k_20230306-715e6273.pth',
        ),
    ),
    decode_head=dict(
        type='PIDHead',
        in_channels=128,
        channels=128,
        align_corners=True,
        # This head takes exactly these four: detail branch, output, edges, and output at edges.
        loss_decode=[
            dict(type='CrossEntropyLoss', loss_weight=0.4),
            dict(type='IoULoss'),
            dict(type='BoundaryLoss', loss_weight=20.0),
            dict(type='OhemCrossEntropy', thres=0.9),
        ],
    ),
)
train_pipeline = [
    *_base_.train_pipeline[:-1],
    dict(type='GenerateEdge', edge_width=4),
    dict(type='PackSegInputs'),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
