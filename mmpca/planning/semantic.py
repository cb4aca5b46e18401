"""The plan for a semantic model."""

import math
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..datasets.crops import CACHE_BYTES
from ..datasets.masks.legend import has_background
from ..datasets.samples import Data, Sample
from ..utils.choices import Choice
from ..utils.errors import InputError, first_few
from .geometry import Geometry, choose_geometry, find_symmetry
from .plan import Because, Plan, because
from .presets import Needs, Network, Preset
from .schedule import GPU_BATCH_FACTOR, choose_splits, choose_steps, loaders, run_settings

STRIDE = 32  # of the deepest feature map
MIN_WINDOW, THIN_WINDOW, NATIVE_WINDOW, MAX_WINDOW = 64, 96, 192, 256
# Shares of the labelled pixels.
RARE, VERY_RARE = 0.1, 0.001
# Large enough that most images are one tile.
TILE = 1280
# Self-attention's cost grows with the square of the area, so its tiles are smaller.
VIT_TILE = 512
OVERLAP = 128
WORKERS = 4
FEW_PHOTOS = 20
IMAGENET = dict(
    type='SegDataPreProcessor',
    mean=[123.675, 116.28, 103.53],
    std=[58.395, 57.12, 57.375],
    bgr_to_rgb=True,
)


class Windows(NamedTuple):
    side: int
    batch_size: int
    choice: Choice


def plan_semantic(
    data: Data,
    options: Mapping[str, Any],
    preset: Preset,
    steps: int | None = None,
    on_gpu: bool = False,
    model_labels: Path | None = None,
) -> Plan:
    """Plan from the training split alone.

    Args:
        data: From `read_data`, and `options` those that it was given.
        preset: One of `PRESETS`.
        steps: Overrides the planned number.
        on_gpu: A GPU gets larger batches and more steps.
        model_labels: A folder of a teacher's masks for the unlabelled images, to train on too.
    """
    splits = choose_splits(data)
    if model_labels:
        splits.train['model_labels'] = str(model_labels.resolve())
    samples, count = splits.samples, len(data.classes)
    pixels = np.sum([sample.class_pixels for sample in samples], axis=0)
    labels = drawn_labels(data, samples)
    geometry = choose_geometry(samples, labels)
    network = preset.network(Needs(geometry.patch_size, geometry.is_thin))
    windows = _choose_windows(samples, geometry, on_gpu)
    area = sum(math.prod(geometry.size_of(sample.size)) for sample in samples)
    steps_per_pass = area / (windows.batch_size * windows.side**2)
    # In one process, a cached window costs less than passing it between two.
    depth = 4 if data.photo_coding.low else 1
    is_cached = area * (data.photo_coding.channels * depth + 1) < CACHE_BYTES
    dataset = dict(type='MaskFolderDataset', data_root=str(data.root.resolve()), **options)
    jitter = _choose_jitter(data, is_taught=model_labels is not None)
    return Plan(
        _pipelines(data, samples, geometry, windows, pixels, labels, jitter)
        | loaders(dataset, data, splits, windows.batch_size, WORKERS * (on_gpu or not is_cached))
        | dict(model=_model(data, geometry, network), optim_wrapper=_optimiser(network))
        | run_settings(
            'default_runtime.py',
            data,
            splits,
            choose_steps(steps, steps_per_pass, network.steps, on_gpu),
            dict(type='ShapeIoUMetric'),
            metric='IoU' if count == 2 else 'mIoU',
        )
    )


def drawn_labels(data: Data, samples: Sequence[Sample]) -> list[int]:
    """The classes that the samples hold, less the background."""
    pixels = np.sum([sample.class_pixels for sample in samples], axis=0)
    if np.count_nonzero(pixels) < 2:
        raise InputError(
            f'The training masks in {data.root} hold fewer than two classes, so there is nothing '
            'to learn: look at them with `mmpca check`.'
        )
    return [label for label in range(has_background(data.classes), len(pixels)) if pixels[label]]


def _choose_windows(samples: Sequence[Sample], geometry: Geometry, on_gpu: bool) -> Windows:
    if geometry.is_thin:
        side, reason = (
            THIN_WINDOW,
            'Thin shapes need little context, so many small windows do more.',
        )
    elif geometry.long_side:
        side = min(geometry.long_side * 3 // 4 // STRIDE * STRIDE, MAX_WINDOW)
        reason = 'A window shows a large part of its image.'
    else:
        side, reason = NATIVE_WINDOW, 'A window shows objects with their surroundings.'
    usual_side = statistics.median(max(geometry.size_of(sample.size)) for sample in samples)
    if (fitting := max(math.ceil(usual_side / STRIDE) * STRIDE, MIN_WINDOW)) < side:
        side, reason = fitting, 'A window holds a whole image.'
    batch_size = (8 if side <= THIN_WINDOW else 4) * GPU_BATCH_FACTOR**on_gpu
    return Windows(
        side, batch_size, Choice('Windows', f'{batch_size} of {side}×{side} a step', reason)
    )


def _pipelines(
    data: Data,
    samples: Sequence[Sample],
    geometry: Geometry,
    windows: Windows,
    pixels: np.ndarray,
    labels: list[int],
    jitter: Because,
) -> dict[str, Any]:
    image, mask, pack = (dict(type=n) for n in ('LoadImageFromFile', 'LoadMask', 'PackSegInputs'))
    resize = [dict(type='ResizeLongSide', size=geometry.long_side)] if geometry.long_side else []
    turns, turn_choice = _choose_turns(samples, len(data.classes), geometry.is_thin)
    aim, aim_choice = _choose_rare_classes(data.classes, pixels / pixels.sum(), labels)
    window = dict(size=(windows.side, windows.side), max_shift=windows.side // 10, max_zoom=1.25)
    flips = [dict(type='RandomFlip', prob=prob) for prob in (0.0, 1.0)[: 1 + turns['flip']]]
    training = [
        because(dict(type='CacheSteps', transforms=[image, mask, *resize]), geometry.scale_choice),
        because(dict(**aim, **window, **turns), windows.choice, aim_choice, turn_choice),
        jitter,
        pack,
    ]
    return dict(
        train_pipeline=training,
        test_pipeline=[image, *resize, mask, pack],
        tta_pipeline=[image, *resize, dict(type='TestTimeAug', transforms=[flips, [mask], [pack]])],
    )


def _choose_jitter(data: Data, is_taught: bool) -> Because:
    if data.photo_coding.low or data.photo_coding.channels != 3:
        strength, reason = 0.1, 'These values may be measurements.'
    elif len({each.group for each in data.split('train')}) < FEW_PHOTOS and not is_taught:
        strength, reason = 0.6, 'So few photos show only a few of the lightings to come.'
    else:
        strength, reason = 0.3, 'Lighting differs between photos.'
    choice = Choice('Colours', f'Vary by {strength:.0%}', reason)
    return because(dict(type='JitterColour', strength=strength), choice)


def _choose_turns(
    samples: Sequence[Sample], num_classes: int, is_thin: bool
) -> tuple[dict[str, Any], Choice]:
    symmetry = find_symmetry(samples, num_classes, is_thin)
    if symmetry is None:
        is_upright, flip, reason = (
            not is_thin,
            True,
            'There are too few masks to tell up from down.',
        )
    else:
        is_upright, flip = symmetry.is_upright or symmetry.is_sided, not symmetry.is_sided
        reason = f'The masks have {"a common" if is_upright else "no marked"} orientation'
        reason += '.' if flip else ', and their left differs from their right.'
    value = f'{"Up to 15°" if is_upright else "Any angle"}, {"and" if flip else "never"} mirrored'
    return dict(max_degrees=15 if is_upright else 180, flip=flip), Choice('Rotation', value, reason)


def _choose_rare_classes(
    names: Sequence[str], shares: np.ndarray, labels: list[int]
) -> tuple[dict[str, Any], Choice]:
    # Among many classes, an even share is no rarity.
    limit = min(RARE, 0.5 / np.count_nonzero(shares))
    rare = [label for label in labels if shares[label] < limit]
    if not rare:
        reason = f'Each has over {limit:.0%} of the pixels, so windows fall at random.'
        return dict(type='RandomWindow'), Choice('Rare classes', 'None', reason)
    share = 0.7 if shares[rare].min() < VERY_RARE else 0.4
    reason = f'These have under {limit:.1%} of the pixels: {first_few([names[n] for n in rare])}.'
    return (
        dict(type='ClassWindow', rare_classes=rare, share=share),
        Choice('Rare classes', f'{share:.0%} of the windows are placed on one', reason),
    )


def _model(data: Data, geometry: Geometry, network: Network) -> dict[str, Any]:
    preprocessor = dict(IMAGENET, size_divisor=STRIDE, test_cfg=dict(size_divisor=STRIDE))
    normalisation = Choice(
        'Normalisation',
        "ImageNet's, as the pretrained weights expect",
        f'The images are {data.photo_coding}.',
    )
    head = dict(
        type='PCADecodeHead',
        num_classes=len(data.classes),
        in_channels=network.in_channels,
        in_index=list(range(len(network.in_channels))),
        channels=network.channels,
        patch_size=geometry.patch_size,
        num_components=geometry.num_components,
    )
    tile = VIT_TILE if 'VisionTransformer' in repr(network.backbone) else TILE
    test_cfg: Any = dict(mode='whole')
    if not geometry.long_side or geometry.long_side > 2 * tile:
        test_cfg = because(
            dict(mode='slide', crop_size=(tile, tile), stride=(tile - OVERLAP,) * 2, blend=True),
            Choice('Inference', f'Sliding windows of {tile}×{tile}', 'Any image fits in memory.'),
        )
    return dict(
        type='EncoderDecoder',
        data_preprocessor=because(preprocessor, normalisation),
        backbone=because(network.backbone, network.choice),
        decode_head=because(head, geometry.basis_choice),
        train_cfg={},
        test_cfg=test_cfg,
    )


def _optimiser(network: Network) -> dict[str, Any]:
    factors = {name: dict(lr_mult=factor) for name, factor in network.lr_mult.items()}
    return dict(
        type='OptimWrapper',
        constructor='GroupingConstructor',
        optimizer=dict(
            type='AdamW', lr=network.lr, betas=(0.9, 0.99), weight_decay=0.05, fused=True
        ),
        paramwise_cfg=dict(custom_keys=factors),
        clip_grad=dict(max_norm=1),
    )
