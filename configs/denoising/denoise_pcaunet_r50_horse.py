# The paper's model and noises, for a GPU.
_base_ = [
    '../_base_/models/pcaunet_r50.py',
    '../_base_/denoising/data.py',
    '../_base_/schedules/denoiser_r50.py',
    '../_base_/denoising/runtime.py',
]

# Masks look nothing like ImageNet's photos, so all layers and statistics adapt.
model = dict(backbone=dict(frozen_stages=-1, norm_eval=False))
