# With all five noises that need no detector.
_base_ = ['data.py']

noises = [*_base_.noises, dict(type='SaltAndPepperNoise'), dict(type='CircleNoise')]
train_dataloader = dict(batch_size=8, num_workers=0, dataset=dict(noises=noises))
test_dataloader = dict(dataset=dict(noises=noises))
