"""The plan for a frozen DINOv2 whose head is fitted in closed form."""

from collections.abc import Mapping

import numpy as np
import torch

from ..datasets.samples import Data
from ..shape import general_basis
from ..shape.round_trip import Excerpt, measure_round_trip
from ..training.closed_form import fit_head
from ..training.views import FeatureCache, views_of
from ..utils.choices import Choice
from ..utils.progress import progress
from .candidates import read_masks
from .plan import Plan, Settings
from .presets import DINOV2, INSTANT
from .probe import loaded, outside_a_run, pretrained
from .recipe import IMAGENET, LOAD_IMAGE, LOAD_MASK, PACK
from .schedule import Splits, Steps, data_choices, loaders, model_settings, run_settings
from .symmetry import safe_augmentation

PATCH, COMPONENTS, LAYERS = 14, 32, (2, 5, 8, 11)
# The larger scale costs twice the time, so it must gain this much on a few images.
SCALES, WORTH_LARGER, TRIAL_IMAGES = (392, 518), 0.005, 5
MOST_MIRRORED, MOST_CACHED = 20, 100
# What even a perfect fit would reach, below which another preset is the better choice.
SUITED_IOU = 0.8


def plan_instant(
    data: Data,
    options: Mapping[str, object],
    device: torch.device,
    stored: Mapping[str, object] | None = None,
) -> Plan:
    """Every training image is fitted on, and the scale is chosen by leaving one out at a time."""
    samples, model = data.split('train'), _model(len(data.classes))
    layout, excerpts = read_masks(data, samples)
    long_side, reason = _choose_scale(data, model, device, (stored or {}).get('long_side'))
    augmentation = safe_augmentation(layout, has_no_direction=False)
    if len(samples) > MOST_MIRRORED:
        augmentation = augmentation.unmirrored('There are images enough without.')
    validation = 'Each image is scored by a fit on the others, so none is held out.'
    splits = Splits(
        samples, dict(split='train'), None, Choice('Validation', 'Leave one out', validation)
    )
    steps = Steps(0, Choice('Steps', 'None', 'The head is fitted by least squares, in one pass.'))
    runtime = run_settings(data, splits, steps)
    hook = dict(type='ClosedFormHook', mirror=augmentation.flip, cache=len(samples) <= MOST_CACHED)
    runtime['custom_hooks'].insert(0, hook | augmentation.swap)
    runtime['default_hooks'].update(checkpoint=None)
    runtime.pop('param_scheduler')
    settings = (
        dict(
            train_pipeline=[LOAD_IMAGE, LOAD_MASK, _resize(long_side), PACK],
            test_pipeline=[LOAD_IMAGE, _resize(long_side), LOAD_MASK, PACK],
        )
        | loaders(data, options, splits, batch_size=1, workers=0)
        | model_settings(model)
        | dict(optim_wrapper=dict(optimizer=dict(type='SGD', lr=0)))
        | runtime
        | dict(plan_recipe=dict(preset=INSTANT, long_side=long_side))
    )
    choices = [
        *data_choices(data, splits),
        Choice('Scale', f'A longer side of {long_side}', reason),
        Choice('Network', 'A frozen DINOv2-S', _suitability(excerpts, long_side)),
        augmentation.mirroring(data.classes),
        steps.choice,
    ]
    return Plan(settings, choices)


def _resize(long_side: int) -> Settings:
    return dict(type='ResizeLongSide', size=long_side)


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


def _choose_scale(
    data: Data, model: Settings, device: torch.device, earlier: object
) -> tuple[int, str]:
    usual, larger = SCALES
    if earlier in SCALES:
        return larger if earlier == larger else usual, 'As in the earlier plan.'
    if len(data.train) < 3:
        return usual, 'It takes three images to try others.'
    order = np.random.default_rng(0).permutation(len(data.train))
    chosen, scores = [data.train[index] for index in order[:TRIAL_IMAGES]], {}
    with outside_a_run():
        # In the run's own precision, so that its fit finds these features in the cache.
        network = pretrained(model, data, device).eval()
        cache = FeatureCache(network)
        for side in progress(SCALES, 'Trying scales', len(SCALES)):
            packed = loaded(data, chosen, [LOAD_IMAGE, LOAD_MASK, _resize(side), PACK])
            views = views_of(network, packed, False, cache)
            scores[side] = fit_head(network.decode_head, views, data.classes).score or 0
    tried = ' and '.join(f'{score:.2f} at {side}' for side, score in scores.items())
    reason = f'On {len(chosen)} images, each left out in turn, the class IoU is {tried}.'
    return larger if scores[larger] > scores[usual] + WORTH_LARGER else usual, reason


def _suitability(excerpts: list[Excerpt], long_side: int) -> str:
    # Its features place an edge only to about half a patch.
    kept = measure_round_trip(excerpts, lambda size: long_side / max(size), general_basis(PATCH, 4))
    best = np.mean([each.iou for each in kept.values()])
    if best >= SUITED_IOU:
        return 'Its features tell objects apart with no training.'
    return (
        f'This preset suits the data badly: the shapes are finer than its {PATCH}-pixel patches, '
        f'which keep an IoU of {best:.2f}. Use --preset fast, which trains at a finer scale.'
    )
