# The setting of the denoising study: the horses' masks, aligned on 128×128 pixels.
noises = [
    dict(type='RealImageNoise'),
    dict(type='OcclusionNoise'),
    dict(type='ThresholdedProbabilityNoise'),
    dict(type='SaltAndPepperNoise'),
    dict(type='CircleNoise'),
]
pipeline = [dict(type='ResizeLongSide', size=128), dict(type='PackSegInputs')]
train_dataloader = dict(
    batch_size=4,
    num_workers=0,
    sampler=dict(type='mmseg.SeededSampler'),
    dataset=dict(
        type='mmseg.DenoisingDataset',
        masks=dict(type='WeizmannHorseDataset', split='train'),
        aligned=True,
        # Poses vary only a little, and never flip: the horses all face one way.
        pose=dict(
            type='RandomPose',
            size=(128, 128),
            max_zoom=1.06,
            max_degrees=6,
            max_shift=3,
            max_stretch=1,
            flip=False,
        ),
        noises=noises,
        pipeline=pipeline,
    ),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='mmseg.DenoisingDataset',
        masks=dict(type='WeizmannHorseDataset', split='test'),
        aligned=True,
        noises=noises,
        pipeline=pipeline,
        test_mode=True,
    ),
)
test_evaluator = dict(type='ShapeIoUMetric')
test_cfg = dict(type='TestLoop')
