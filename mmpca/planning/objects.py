"""The plan for the one-pass object model: a semantic plan, at a scale that suits the objects."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ..datasets.masks.regions import area_of, box_of
from ..datasets.objects import read_objects, tells_objects_apart
from ..datasets.reading import read_data
from ..datasets.samples import Data, Sample
from ..utils.choices import Choice
from ..utils.classes import BACKGROUND, is_background
from ..utils.errors import InputError
from .candidates import LEAST_CROP, LEAST_SHORT_SIDE, WORTH_SHRINKING
from .options import PlanOptions
from .plan import Plan, Settings
from .presets import PRESETS, Network
from .recipe import BASES, LOAD_MASK, STRIDE, TILE_OVERLAP, Recipe, zoom_for
from .schedule import GPU_STEP_FACTOR, choose_splits
from .semantic import plan_semantic
from .symmetry import ANY_ANGLE, SLIGHT_TURN

LONG_SIDES = (256, 320, 384, 512, 768, 1024, 1536, 2048)
# An object's size is the root of its area. Each image counts alike in these percentiles.
SMALL, LARGE = 10, 90
# In pixels: small objects of this size suit 8-pixel patches, and large ones need the last stage.
COARSE_ENOUGH, NEEDS_CONTEXT = 13, 64
# A resize may widen the ratio of the large objects to the small ones by this factor.
WIDER = 1.25
# Crops' sides. The widest is for large objects of at least the last size.
THIN_CROP, CROP, WIDE_CROP, FILLS_CROP = 96, 192, 256, 150
MAX_ZOOM = 1.4
# Objects stand or lie if their boxes' mean ratio of height to width, or its inverse, is over this.
ELONGATED = 1.15
# A step costs more than a semantic one, so there are this many times as many.
STEP_SHARE = 2 / 3
# Where batch norm learns: the factors on the backbone's learning rate, and on the head's over that.
THIN_LR, THIN_HEAD_LR = 2.5, 0.4
IMAGES_READ = 32
# Objects with fewer pixels are taken for slips of the brush, unless there are no others.
SPECK = 9


class Sizes(NamedTuple):
    """Of each training object: its size, its box's width and height, and its image's index."""

    roots: np.ndarray
    extents: np.ndarray
    images: np.ndarray
    image_sizes: Sequence[tuple[int, int]]

    def at(self, long_side: int | None) -> tuple[float, float]:
        """The small and the large objects' sizes at a scale."""
        values = self.roots * self.zooms(long_side)
        order = values.argsort()
        shares = (1 / np.bincount(self.images)[self.images])[order].cumsum()
        small, large = values[order][
            shares.searchsorted(np.array([SMALL, LARGE]) / 100 * shares[-1])
        ]
        return float(small), float(large)

    def zooms(self, long_side: int | None) -> np.ndarray:
        return np.array([zoom_for(size, long_side) for size in self.image_sizes])[self.images]


def read_instance_data(folder: Path, options: Mapping[str, Any]) -> Data:
    """The user's `classes` need not name the background."""
    names = list(options.get('classes') or ())
    named = {'classes': [BACKGROUND, *names]} if names and not is_background(names[0]) else {}
    return read_data(folder, **{'mask_values': 'objects', **options, **named})


def plan_instances(
    data: Data,
    options: PlanOptions,
    device: torch.device,
    stored: Mapping[str, object] | None = None,
) -> Plan:
    """As `plan_semantic`, for data from `read_instance_data`."""
    samples = choose_splits(data).samples
    sizes = _measure(data, samples)
    recipe = Recipe.from_stored(stored) if stored else _choose_recipe(sizes, len(data.classes))
    degrees, rotation = _choose_rotation(sizes)
    network = recipe.network(PRESETS[options.preset])
    steps = round(STEP_SHARE * network.steps[1]) * GPU_STEP_FACTOR ** (device.type != 'cpu')
    followed = stored or dict(recipe._asdict(), max_degrees=degrees, flip=True)
    plan = plan_semantic(
        data, replace(options, steps=options.steps or steps), device, None, followed
    )
    _separate_objects(plan.settings, sizes, recipe)
    if options.data.get('classes'):
        plan.settings['data']['classes'] = data.classes
    if recipe.is_thin:
        _adapt_to_own_statistics(plan.settings, data, samples, network)
    own = [] if stored else _choices(recipe, sizes)
    if not stored and plan.settings['plan_recipe']['max_degrees'] == degrees:
        own.append(rotation)
    if not options.steps:
        own.append(Choice('Steps', str(steps), 'Objects take many passes to learn.'))
    own.append(_objects_choice(data, sizes))
    by_topic = {choice.topic: choice for choice in (*plan.choices, *own)}
    return Plan(plan.settings, list(by_topic.values()))


def _measure(data: Data, samples: Sequence[Sample]) -> Sizes:
    pairs = zip(samples, read_objects(data, samples), strict=True)
    rows = [
        (area_of(each.counts, sample.size), index, *box_of(each.counts, sample.size))
        for index, (sample, found) in enumerate(pairs)
        for each in found
        if not each.crowd
    ]
    table = np.array([row for row in rows if row[0] >= SPECK] or [row for row in rows if row[0]])
    if not len(table):
        raise InputError(f'{data.root} has no object to train on: look at it with `mmpca check`.')
    extents, images = table[:, 4:] - table[:, 2:4], table[:, 1].astype(int)
    return Sizes(np.sqrt(table[:, 0]), extents, images, [sample.size for sample in samples])


def _choose_recipe(sizes: Sizes, num_classes: int) -> Recipe:
    usual = sorted(sizes.image_sizes, key=max)[len(sizes.image_sizes) // 2]
    native_small, native_large = sizes.at(None)

    def suits(side: int) -> bool:
        zoom, (small, large) = zoom_for(usual, side), sizes.at(side)
        return (
            zoom <= WORTH_SHRINKING
            and zoom * min(usual) >= LEAST_SHORT_SIDE
            and small >= COARSE_ENOUGH
            and large / small <= WIDER * native_large / native_small
        )

    side = next(filter(suits, LONG_SIDES), None)
    small, large = sizes.at(side)
    is_thin = small < COARSE_ENOUGH and large < NEEDS_CONTEXT
    # A class may depend on what lies around its object.
    has_parts = num_classes > 2 and not is_thin
    crop = THIN_CROP if is_thin else CROP if large < FILLS_CROP and not has_parts else WIDE_CROP
    height, width = (
        min(max(STRIDE * math.ceil(each * zoom_for(usual, side) / STRIDE), LEAST_CROP), crop)
        for each in usual
    )
    return Recipe(side, (height, width), *BASES[small < COARSE_ENOUGH], is_thin, has_parts)


def _choose_rotation(sizes: Sizes) -> tuple[int, Choice]:
    ratio = math.exp(abs(np.log(sizes.extents[:, 0] / sizes.extents[:, 1]).mean()))
    if ratio < ELONGATED:
        return ANY_ANGLE, Choice('Rotation', 'Any angle', 'The objects lie in all directions.')
    reason = 'The objects mostly stand, or mostly lie.'
    return SLIGHT_TURN, Choice('Rotation', f'Up to {SLIGHT_TURN}°', reason)


def _separate_objects(settings: Settings, sizes: Sizes, recipe: Recipe) -> None:
    settings['data']['type'] = 'ObjectFolderDataset'
    cached, crop, *others, _ = settings['train_pipeline']
    cached['transforms'].insert(cached['transforms'].index(LOAD_MASK) + 1, dict(type='LoadObjects'))
    crop['max_zoom'] = MAX_ZOOM
    settings['train_pipeline'] = [cached, crop, *others, dict(type='PackObjectInputs')]
    del settings['tta_pipeline']
    head, tiling = settings['model']['decode_head'], settings['model']['test_cfg']
    head['type'] = 'PCAObjectHead'
    if not recipe.is_thin:
        head['channels'] = max(head['channels'], 64)
    if 'crop_size' in tiling:  # some tile must show the whole of each object
        tile, widest = tiling['crop_size'][0], sizes.extents.max(1) * sizes.zooms(recipe.long_side)
        overlap = STRIDE * math.ceil(np.percentile(widest, 99) / STRIDE)
        tiling['stride'] = (tile - min(max(overlap, TILE_OVERLAP), tile // 2),) * 2
    for evaluator in {'val_evaluator', 'test_evaluator'} & set(settings):
        settings[evaluator] = dict(type='ObjectMetric')
    settings['custom_hooks'].append(dict(type='PCAFitHook'))
    if 'val_evaluator' in settings:
        settings['custom_hooks'].append(dict(type='ObjectThresholdHook'))


def _adapt_to_own_statistics(
    settings: Settings, data: Data, samples: Sequence[Sample], network: Network
) -> None:
    """Padding in ImageNet's grey would outshine dark images in batch norm's statistics."""
    read = samples[:: math.ceil(len(samples) / IMAGES_READ)]
    images = (data.photo_coding.encode(each.photo())[::2, ::2] for each in read)
    means, deviations = zip(
        *((float(each.mean()), float(each.std())) for each in images), strict=True
    )
    mean, deviation = round(statistics.median(means)), round(max(statistics.fmean(deviations), 1))
    count = data.photo_coding.channels
    settings['data_preprocessor'].update(mean=[mean] * count, std=[deviation] * count)
    settings['train_pipeline'][1]['outside_colour'] = (mean,) * 3
    factors = {'decode_head': round(THIN_HEAD_LR * network.lr_mult['decode_head'], 1)}
    settings['optim_wrapper'] = replace(
        network, lr=round(THIN_LR * network.lr, 6), lr_mult=factors
    ).optimiser()


def _choices(recipe: Recipe, sizes: Sizes) -> list[Choice]:
    small, large = sizes.at(recipe.long_side)
    basis = f'{recipe.num_components} components of {recipe.patch_size}-pixel patches'
    return [
        Choice('Trials', 'None', "The objects' sizes decide."),
        Choice(
            'Scale',
            recipe.scale,
            f'Any less would leave the small objects under {COARSE_ENOUGH} pixels across.',
        ),
        Choice('Basis', basis, f'The network sees the small objects at {small:.0f} pixels.'),
        Choice(
            'Crops',
            '{1}×{0} pixels'.format(*recipe.crop),
            f'It sees the large ones at {large:.0f}.',
        ),
    ]


def _objects_choice(data: Data, sizes: Sizes) -> Choice:
    reason = 'The annotations tell them apart.'
    if not any(map(tells_objects_apart, data.train)):
        reason = 'Each is a connected part of a mask.'
        data.problems.append(
            'These masks do not number their objects, so objects that touch are learnt as one: to '
            'separate them, give each its own value or colour, or draw it as its own polygon.'
        )
    return Choice('Objects', f'{len(sizes.roots)} were measured', reason)
