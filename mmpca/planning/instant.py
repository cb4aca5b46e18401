"""The plan for a frozen DINOv2 whose head is fitted in closed form."""

from collections.abc import Mapping

import numpy as np

from ..datasets.samples import Data
from ..shape import general_basis
from ..shape.round_trip import Excerpt, measure_round_trip
from ..utils.choices import Choice
from .candidates import read_masks
from .plan import Plan, Settings
from .presets import DINOV2, INSTANT
from .recipe import IMAGENET, LOAD_IMAGE, LOAD_MASK, PACK
from .schedule import Splits, Steps, data_choices, loaders, model_settings, run_settings
from .symmetry import safe_augmentation

PATCH, COMPONENTS, LAYERS = 14, 32, (2, 5, 8, 11)
# DINOv2's own. A side of 392 scored lower on each of four data sets.
LONG_SIDE = 518
# Mirror images double the time, and gain little once there are a few images.
MOST_MIRRORED, MOST_CACHED = 3, 100
# What even a perfect fit would reach, below which another preset is the better choice.
SUITED_IOU = 0.8


def plan_instant(data: Data, options: Mapping[str, object]) -> Plan:
    """Every training image is fitted on."""
    samples, resize = data.split('train'), dict(type='ResizeLongSide', size=LONG_SIDE)
    layout, excerpts = read_masks(data, samples)
    augmentation = safe_augmentation(layout, reason_to_turn=None)
    if len(samples) > MOST_MIRRORED:
        augmentation = augmentation.unmirrored('There are images enough without.')
    validation = 'Each image is scored by a fit on the others, so none is held out.'
    # Serialising is for workers, and begins with a garbage collection.
    training = dict(split='train', serialize_data=False)
    splits = Splits(samples, training, None, Choice('Validation', 'Leave one out', validation))
    steps = Steps(0, Choice('Steps', 'None', 'The head is fitted by least squares, in one pass.'))
    runtime = run_settings(data, splits, steps)
    hook = dict(type='ClosedFormHook', mirror=augmentation.flip, cache=len(samples) <= MOST_CACHED)
    runtime['custom_hooks'].insert(0, hook | augmentation.swap)
    runtime['default_hooks'].update(checkpoint=None)
    runtime.pop('param_scheduler')
    settings = (
        dict(
            train_pipeline=[LOAD_IMAGE, LOAD_MASK, resize, PACK],
            test_pipeline=[LOAD_IMAGE, resize, LOAD_MASK, PACK],
        )
        | loaders(data, options, splits, batch_size=1, workers=0)
        | model_settings(_model(len(data.classes)))
        | dict(optim_wrapper=dict(optimizer=dict(type='SGD', lr=0)))
        | runtime
        | dict(plan_recipe=dict(preset=INSTANT, long_side=LONG_SIDE))
    )
    choices = [
        *data_choices(data, splits),
        Choice('Scale', f'A longer side of {LONG_SIDE}', 'The network was trained at that size.'),
        Choice('Network', 'A frozen DINOv2-S', _suitability(excerpts)),
        augmentation.mirroring(data.classes),
        steps.choice,
    ]
    return Plan(settings, choices)


def _model(num_classes: int) -> Settings:
    head = dict(type='RefinedPCAHead', num_classes=num_classes, in_index=0, feature_stride=PATCH)
    return dict(
        type='PCASegmentor',
        data_preprocessor=dict(IMAGENET, size_divisor=PATCH, test_cfg=dict(size_divisor=PATCH)),
        backbone=dict(type='KeepInput', backbone=dict(DINOV2, final_norm=True, out_indices=LAYERS)),
        neck=dict(type='JoinLayers'),
        decode_head=dict(
            head,
            in_channels=len(LAYERS) * DINOV2['embed_dims'],
            patch_size=PATCH,
            num_components=COMPONENTS,
        ),
        test_cfg=dict(mode='whole'),
    )


def _suitability(excerpts: list[Excerpt]) -> str:
    # Its features place an edge only to about half a patch.
    kept = measure_round_trip(excerpts, lambda size: LONG_SIDE / max(size), general_basis(PATCH, 4))
    best = np.mean([each.iou for each in kept.values()])
    if best >= SUITED_IOU:
        return 'Its features tell objects apart with no training.'
    return (
        f'This preset suits the data badly: the shapes are finer than its {PATCH}-pixel patches, '
        f'which keep an IoU of {best:.2f}. Use --preset fast, which trains at a finer scale.'
    )
