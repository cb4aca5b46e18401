"""The plan for a denoiser that sees the photo: a semantic plan, with the mask as one more band."""

from collections.abc import Mapping
from typing import Any

from ..datasets.preflight import BAND_MEAN, BAND_STD
from ..datasets.samples import Data
from ..utils.choices import Choice
from ..utils.errors import InputError, first_few
from .plan import Plan, because
from .presets import Preset
from .semantic import IMAGENET, plan_semantic

# The mask enters as ±0.5, which tints the photo without drowning it.
MASK_MEAN, MASK_STD = 127.5, 255.0
NOISE = Choice(
    'Noise',
    'Strayed outlines, lost and false parts',
    'Each mask is damaged as a network would, and given with its photo. Some are left clean.',
)


def plan_denoiser(
    data: Data,
    options: Mapping[str, Any],
    preset: Preset,
    steps: int | None = None,
    on_gpu: bool = False,
) -> Plan:
    """As `plan_semantic`, for data of two classes and a preset with one backbone."""
    if len(data.classes) != 2:
        raise InputError(
            f'A denoiser mends masks of one kind of object, and {data.root} has the classes '
            f'{first_few(data.classes)}: add --mask-values nonzero to join them.'
        )
    plan = plan_semantic(data, options, preset, steps, on_gpu)
    settings, bands = plan.settings, data.photo_coding.channels
    settings['train_pipeline'].insert(-1, because(dict(type='LoadNoisyMask'), NOISE))
    settings['test_pipeline'].insert(-1, dict(type='LoadNoisyMask', fixed=True))
    del settings['tta_pipeline']

    model = settings['model']
    photo: Any = IMAGENET if bands == 3 else dict(mean=[BAND_MEAN] * bands, std=[BAND_STD] * bands)
    model['data_preprocessor'].value.update(
        mean=[*photo['mean'], MASK_MEAN], std=[*photo['std'], MASK_STD], bgr_to_rgb=False
    )
    model['backbone'].value['in_channels'] = bands + 1
    model['backbone'] = dict(type='KeepInput', backbone=model['backbone'])
    model['decode_head'].value['type'] = 'GatedPCAHead'
    return plan
