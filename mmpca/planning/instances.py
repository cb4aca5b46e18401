"""The plan for an instance model: Mask R-CNN with a PCA mask head, sized to the objects."""

import math
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.masks.regions import area_of
from ..datasets.num_classes import set_num_classes
from ..datasets.objects import read_objects
from ..datasets.reading import read_data
from ..datasets.samples import Data
from ..shape.round_trip import MIN_OBJECT_PIXELS
from ..utils.choices import Choice
from ..utils.classes import BACKGROUND
from ..utils.config_files import read_config
from ..utils.errors import InputError
from .plan import Plan, because
from .presets import Preset
from .schedule import GPU_BATCH_FACTOR, choose_splits, choose_steps, loaders, run_settings

BASE = 'maskrcnn-pca_r50_horse'
LONG_SIDES = (384, 512, 768, 1024, 1333)
# An object's size is the root of its area. The small ones are the tenth percentile.
SMALL_PERCENTILE, LEAST_OBJECT = 10, 16
FINEST_STRIDE, ANCHOR_SCALES = 4, (8, 4, 2)
WINDOW = 512
BATCH_SIZE = 2


def read_instance_data(folder: Path, options: Mapping[str, Any]) -> Data:
    """As `InstanceFolderDataset` reads it."""
    named = {'classes': [BACKGROUND, *options['classes']]} if options.get('classes') else {}
    return read_data(folder, **{'mask_values': 'objects', **options, **named})


def plan_instances(
    data: Data,
    options: Mapping[str, Any],
    preset: Preset,
    steps: int | None = None,
    on_gpu: bool = False,
) -> Plan:
    """As `plan_semantic`, for data from `read_instance_data`."""
    splits = choose_splits(data)
    samples = splits.samples
    objects = [
        [math.sqrt(area_of(each.counts, sample.size)) for each in found if not each.crowd]
        for sample, found in zip(samples, read_objects(data, samples), strict=True)
    ]
    if not any(objects):
        raise InputError(f'{data.root} has no object to train on: look at it with `mmpca check`.')
    sides = [max(sample.size) for sample in samples]
    long_side, small, scale_choice = _choose_scale(objects, sides)
    batch_size = BATCH_SIZE * GPU_BATCH_FACTOR**on_gpu
    windows = sum(max(1, (long_side or side) / WINDOW) ** 2 for side in sides)
    dataset = dict(type='InstanceFolderDataset', data_root=str(data.root.resolve()), **options)
    base = read_config(BASE).to_dict()
    most = max(map(len, objects))
    model = _model(base['model'], preset.detector_depth, len(data.classes) - 1, small, most)
    return Plan(
        _pipelines(base, long_side, scale_choice)
        | loaders(dataset, data, splits, batch_size, workers=2)
        | dict(model=model, optim_wrapper=base['optim_wrapper'])
        | run_settings(
            'detector_runtime.py',
            data,
            splits,
            choose_steps(steps, windows / batch_size, preset.detector_steps, on_gpu),
            dict(type='CocoMetric', metric=['bbox', 'segm'], classwise=True),
            metric='coco/segm_mAP',
        )
    )


def _choose_scale(
    objects: Sequence[Sequence[float]], sides: Sequence[int]
) -> tuple[int | None, float, Choice]:
    """The longer side or None for native, and the size that the small objects then have."""
    sizes = np.concatenate(objects)
    their_sides = np.repeat(sides, [len(each) for each in objects])
    if (is_object := sizes**2 >= MIN_OBJECT_PIXELS).any():
        sizes, their_sides = sizes[is_object], their_sides[is_object]
    for long_side in LONG_SIDES:
        small = float(np.percentile(sizes * long_side / their_sides, SMALL_PERCENTILE))
        if small >= LEAST_OBJECT and long_side <= statistics.median(sides):
            reason = f'The smallest at which the small objects keep {LEAST_OBJECT} pixels across.'
            return long_side, small, Choice('Scale', f'A longer side of {long_side} pixels', reason)
    small = float(np.percentile(sizes, SMALL_PERCENTILE))
    reason = f'The small objects are {small:.0f} pixels across, with little to gain by shrinking.'
    return None, small, Choice('Scale', 'Native resolution', reason)


def _pipelines(base: dict[str, Any], long_side: int | None, choice: Choice) -> dict[str, Any]:
    image, annotations = (
        dict(type='LoadImageFromFile'),
        dict(type='LoadAnnotations', with_mask=True),
    )
    size = dict(scale=(long_side, long_side)) if long_side else dict(scale_factor=1.0)
    resize = dict(type='Resize', keep_ratio=True, **size)
    window = Choice('Windows', f'Up to {WINDOW}×{WINDOW}', 'They bound the cost of a step.')
    crop = dict(
        type='RandomCrop', crop_size=(WINDOW, WINDOW), recompute_bbox=True, allow_negative_crop=True
    )
    training = [
        image,
        annotations,
        because(resize, choice),
        because(crop, window),
        dict(type='FilterAnnotations', keep_empty=False),
        dict(type='RandomFlip', prob=0.5),
        dict(type='mmseg.JitterColour'),
        dict(type='PackDetInputs'),
    ]
    return dict(
        train_pipeline=training,
        test_pipeline=[image, resize, annotations, base['test_pipeline'][-1]],
    )


def _model(
    model: dict[str, Any], depth: int, num_classes: int, small: float, most: int
) -> dict[str, Any]:
    model['backbone'].update(depth=depth)
    model['backbone']['init_cfg'].update(checkpoint=f'hf://timm/resnet{depth}.tv_in1k')
    model['neck']['in_channels'] = [(256 if depth >= 50 else 64) * 2**stage for stage in range(4)]
    network = Choice('Network', f'Mask R-CNN on ResNet-{depth}', 'Its mask head is a PCA head.')
    model['backbone'] = because(model['backbone'], network)
    set_num_classes(model, num_classes)

    # Smaller anchors are added, and the usual ones stay for the large objects.
    scales = [
        s for s in ANCHOR_SCALES if s == ANCHOR_SCALES[0] or 2 * s * FINEST_STRIDE > 1.5 * small
    ]
    anchors = Choice(
        'Anchors',
        f'From {scales[-1] * FINEST_STRIDE} pixels',
        f'The network sees the small objects at {small:.0f} pixels.',
    )
    model['rpn_head']['anchor_generator']['scales'] = because(scales[::-1], anchors)

    limit = max(100, 2 * most)
    model['test_cfg']['rpn'].update(nms_pre=3 * limit, max_per_img=max(100, 4 * most))
    model['test_cfg']['rcnn']['max_per_img'] = because(
        limit,
        Choice('Objects', f'Up to {limit} an image', f'The fullest training image has {most}.'),
    )
    return model
