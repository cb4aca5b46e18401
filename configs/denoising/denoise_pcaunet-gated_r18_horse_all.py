# The recommended denoiser.
_base_ = [
    '../_base_/models/gated_r18.py',
    '../_base_/denoising/data_all.py',
    '../_base_/schedules/denoiser_r18.py',
    '../_base_/denoising/runtime.py',
]
