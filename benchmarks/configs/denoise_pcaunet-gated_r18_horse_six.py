# Fine-tuning with detection noise too. Set load_from and train_dataloader.dataset.detectors.
_base_ = [
    '../../configs/_base_/models/gated_r18.py',
    '../../configs/_base_/denoising/data_all.py',
    '../../configs/_base_/schedules/denoiser_r18.py',
    '../../configs/_base_/denoising/runtime.py',
]

# Listed twice, so that the noise that is new to the network is drawn twice as often.
noises = [*_base_.noises, dict(type='DetectionNoise'), dict(type='DetectionNoise')]
train_dataloader = dict(dataset=dict(noises=noises))
optim_wrapper = dict(optimizer=dict(lr=3e-4))
train_cfg = dict(max_iters=1800)
# With the same seed, it would repeat the first samples of the run that it continues.
randomness = dict(seed=1)
