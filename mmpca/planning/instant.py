"""The plan for a frozen DINOv2 whose head is fitted in closed form."""

import contextlib
import copy
import io
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.dataset import Compose

from ..datasets.preflight import adapt_to_channels
from ..datasets.samples import Data, Sample
from ..datasets.transforms import own_pipeline
from ..engine.loading import build_model, usable_device
from ..models.precision import tune_model
from ..shape import general_basis
from ..shape.round_trip import measure_round_trip, take_excerpts
from ..training.closed_form import fit_head
from ..training.views import FeatureCache, views_of
from ..utils.choices import Choice
from ..utils.config_files import config_scope
from ..utils.progress import progress
from .geometry import find_symmetry
from .plan import Plan, because
from .presets import DINOV2
from .schedule import Splits, loaders, run_settings
from .semantic import IMAGENET, drawn_labels

PATCH, COMPONENTS, LAYERS = 14, 32, (2, 5, 8, 11)
# The larger scale costs twice the time, so it must gain this much on a few images.
SCALES, WORTH_LARGER, TRIAL_IMAGES = (392, 518), 0.005, 5
MOST_MIRRORED, MOST_CACHED = 20, 100
# What even a perfect fit would reach, below which another preset is the better choice.
SUITED_IOU = 0.8


def plan_instant(data: Data, options: Mapping[str, Any], device: str | None = None) -> Plan:
    """Every training image is fitted on, and the scale is chosen by leaving one out at a time."""
    samples = data.split('train')
    labels, model = drawn_labels(data, samples), _model(len(data.classes))
    long_side, scale_choice = _choose_scale(data, samples, model, device)
    symmetry = find_symmetry(samples, len(data.classes), is_thin=False)
    mirror = len(samples) <= MOST_MIRRORED and not (symmetry and symmetry.is_sided)
    image, resize, mask, pack = _steps(long_side)
    reason = 'Each image is scored by a fit on the others, so none is held out.'
    splits = Splits(
        samples, dict(split='train'), None, Choice('Validation', 'Leave one out', reason)
    )
    dataset = dict(type='MaskFolderDataset', data_root=str(data.root.resolve()), **options)
    steps = 0, Choice('Steps', 'None', 'The head is fitted by least squares, in one pass.')
    runtime = run_settings(
        'default_runtime.py', data, splits, steps, dict(type='ShapeIoUMetric'), 'IoU'
    )
    runtime['custom_hooks'].insert(
        0, dict(type='ClosedFormHook', mirror=mirror, cache=len(samples) <= MOST_CACHED)
    )
    runtime['default_hooks'].update(checkpoint=None)
    runtime.pop('param_scheduler')
    network = Choice('Network', 'A frozen DINOv2-S', _suitability(samples, labels, long_side))
    return Plan(
        dict(
            train_pipeline=[image, mask, because(resize, scale_choice), pack],
            test_pipeline=[image, resize, mask, pack],
        )
        | loaders(dataset, data, splits, batch_size=1, workers=0)
        | dict(model=because(model, network), optim_wrapper=dict(optimizer=dict(type='SGD', lr=0)))
        | runtime
    )


def _steps(long_side: int) -> list[dict[str, Any]]:
    image, mask, pack = (dict(type=n) for n in ('LoadImageFromFile', 'LoadMask', 'PackSegInputs'))
    return [image, dict(type='ResizeLongSide', size=long_side), mask, pack]


def _model(num_classes: int) -> dict[str, Any]:
    head = dict(type='RefinedPCAHead', num_classes=num_classes, in_index=0, feature_stride=PATCH)
    return dict(
        type='EncoderDecoder',
        data_preprocessor=dict(IMAGENET, size_divisor=PATCH, test_cfg=dict(size_divisor=PATCH)),
        backbone=dict(type='KeepInput', backbone=dict(DINOV2, final_norm=True, out_indices=LAYERS)),
        neck=dict(type='JoinLayers'),
        decode_head=dict(
            head,
            in_channels=len(LAYERS) * DINOV2['embed_dims'],  # type: ignore[operator]
            patch_size=PATCH,
            num_components=COMPONENTS,
        ),
        test_cfg=dict(mode='whole'),
    )


def _choose_scale(
    data: Data, samples: Sequence[Sample], model: Any, device: str | None
) -> tuple[int, Choice]:
    usual, larger = SCALES
    if len(samples) < 3:
        return usual, Choice(
            'Scale', f'A longer side of {usual}', 'It takes three images to try others.'
        )
    chosen = [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]
    config = Config(dict(model=copy.deepcopy(model)))
    adapt_to_channels(config, data.photo_coding.channels)
    with _quiet_log():
        network = build_model(config, None)
        network.init_weights()
        # In the run's own precision, so that its fit finds these features in the cache.
        tune_model(network.to(usable_device(device)).eval())
        cache, scores = FeatureCache(network), {}
        for side in progress(SCALES, 'Trying scales', len(SCALES)):
            image, resize, mask, pack = _steps(side)
            with config_scope(config):
                pipeline = Compose(own_pipeline([image, mask, resize, pack]))
            coding = {'photo_coding': data.photo_coding.as_dict()}
            packed: Any = (pipeline(each.info() | coding) for each in chosen[:TRIAL_IMAGES])
            scores[side] = (
                fit_head(network.decode_head, views_of(network, packed, False, cache)).score or 0
            )
    side = larger if scores[larger] > scores[usual] + WORTH_LARGER else usual
    tried = ' and '.join(f'{score:.2f} at {each}' for each, score in scores.items())
    reason = f'On {len(chosen[:TRIAL_IMAGES])} images, each left out in turn, the IoU is {tried}.'
    return side, Choice('Scale', f'A longer side of {side}', reason)


@contextlib.contextmanager
def _quiet_log() -> Iterator[None]:
    """Outside a run, MMEngine prints how each parameter was initialised."""
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _suitability(samples: Sequence[Sample], labels: list[int], long_side: int) -> str:
    rng = np.random.default_rng(0)
    masks = (
        samples[index].stored_labels() for index in rng.permutation(len(samples))[:MOST_MIRRORED]
    )
    excerpts = take_excerpts(masks, labels, rng)
    # Its features place an edge only to about half a patch.
    kept = measure_round_trip(excerpts, lambda size: long_side / max(size), general_basis(PATCH, 4))
    best = np.mean([each.iou for each in kept.values()])
    if best >= SUITED_IOU:
        return 'Its features tell objects apart with no training.'
    return (
        f'This preset suits the data badly: the shapes are finer than its {PATCH}-pixel patches, '
        f'which keep an IoU of {best:.2f}. Use --preset fast, which trains at a finer scale.'
    )
