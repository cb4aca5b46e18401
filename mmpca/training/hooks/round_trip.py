"""Stopping a run whose scale or basis destroys the masks, before it wastes any time."""

import functools
from collections.abc import Iterator

import numpy as np
from mmengine.dataset import BaseDataset, Compose
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import HOOKS
from torch import nn

from ...datasets.samples import labels_of
from ...datasets.shape_sources import read_labels
from ...models.head_basis import HeadBasis
from ...shape import ShapeBasis
from ...shape.round_trip import RoundTrip, measure_round_trip, take_excerpts
from ...utils.classes import default_names, has_background
from ...utils.config_parts import dataset_of, steps_of, type_name, unwrap_dataset
from ...utils.errors import InputError
from ..runner_parts import bare_model, is_starting_to_train

# The steps whose result depends on the image's size alone.
RESIZES = ('Resize', 'ResizeLongSide', 'ResizeShortestEdge')
# After these the network sees one object, at a scale of its own.
CROPS = {'CropInstance', 'CropShape'}
MAX_MASKS = 24
# Below these, the classes on average or any single one are destroyed.
MIN_MEAN_IOU, MIN_CLASS_IOU, MIN_OBJECTS = 0.7, 0.25, 0.25


@HOOKS.register_module(['RoundTripHook', 'MaskSurvivalHook'])
class RoundTripHook(Hook):
    """Passes some training masks through the config's resize and basis, and stops if they are lost.

    No network could then learn them, however long it trained.
    """

    # After PCAFitHook, whose basis is the one to test.
    priority = 'BELOW_NORMAL'

    def before_run(self, runner: Runner) -> None:
        # The scale is tested first: fitting a basis to specks can fail, with other advice.
        if is_starting_to_train(runner) and not runner._resume:
            self._check(runner, with_basis=False)

    def before_train(self, runner: Runner) -> None:
        self._check(runner, with_basis=True)

    def _check(self, runner: Runner, with_basis: bool) -> None:
        head = getattr(bare_model(runner.model), 'decode_head', None)
        # A closed-form fit is quick, and reports its own score.
        if runner.iter or not runner.max_iters or not isinstance(head, BaseDecodeHead):
            return
        pipelines = [steps_of(dataset_of(runner.cfg, split)) for split in ('train', 'test')]
        kinds = set(map(type_name, pipelines[0]))
        reads_masks = kinds & {'LoadMask', 'LoadAnnotations'} and 'LoadImageFromFile' in kinds
        if not reads_masks or kinds & CROPS:
            return
        sources = unwrap_dataset(runner.train_dataloader.dataset)
        names = list(sources[0].metainfo.get('classes') or default_names(head.num_classes))
        labels = range(has_background(names), min(head.num_classes, 255))
        rng = np.random.default_rng(0)
        excerpts = take_excerpts(_some_masks(sources, rng), labels, rng)
        resizes = [
            Compose([step for step in steps if type_name(step) in RESIZES]) for steps in pipelines
        ]

        @functools.cache
        def zoom(size: tuple[int, int]) -> float:
            return min(_zoom(resize, size) for resize in resizes)

        basis = _shared_basis(head) if with_basis else None
        results = measure_round_trip(excerpts, zoom, basis)
        if not results:
            return
        mean = np.mean([each.iou for each in results.values()])
        tested = 'scale and basis' if basis is not None else 'scale'
        runner.logger.info(f'The masks keep an IoU of {mean:.3f} at this {tested}.')
        if _is_destroyed(results):
            least_zoom = min(zoom(each.image_size) for each in excerpts)
            raise InputError(_message(results, names, least_zoom, basis, sources[0]))


def _some_masks(sources: list[BaseDataset], rng: np.random.Generator) -> Iterator[np.ndarray]:
    for source in sources:
        for index in rng.permutation(len(source))[: max(1, MAX_MASKS // len(sources))]:
            labels = labels_of(source.get_data_info(int(index)))
            yield read_labels(source, int(index)) if labels is None else labels


def _zoom(resize: Compose, size: tuple[int, int]) -> float:
    """Enlarging loses nothing, but gives a basis more room."""
    resized = resize(dict(img=np.zeros(size, np.uint8), img_shape=size, ori_shape=size))
    return float(np.sqrt(resized['img'].size / np.prod(size)))  # type: ignore[index]


def _shared_basis(head: nn.Module) -> ShapeBasis | None:
    """A grid basis is stretched over the whole image, so an excerpt says nothing about it."""
    basis = getattr(head, 'basis', None)
    if not isinstance(basis, HeadBasis) or not basis.shared:
        return None
    basis.settle()
    return ShapeBasis(basis.mean.cpu(), basis.components.cpu())


def _is_destroyed(results: dict[int, RoundTrip]) -> bool:
    ious, _, objects = zip(*results.values(), strict=True)
    return np.mean(ious) < MIN_MEAN_IOU or min(ious) < MIN_CLASS_IOU or min(objects) < MIN_OBJECTS


def _message(
    results: dict[int, RoundTrip],
    names: list[str],
    zoom: float,
    basis: ShapeBasis | None,
    dataset: BaseDataset,
) -> str:
    label = min(results, key=lambda each: min(results[each].iou, results[each].objects))
    causes, fixes = [], []
    if zoom < 1:
        causes.append(f"the resize to {zoom:.0%} of the images' side")
        fixes.append("raise the size in the pipelines' resize")
    if basis is not None:
        causes.append(f'a basis of {basis.extra_repr()}')
        fixes.append("lower the head's patch_size")
    return (
        f'This config destroys the masks: after {" and ".join(causes)}, even a perfect network '
        f'would reach an IoU of {results[label].iou:.2f} on '
        f'{names[label] if label < len(names) else label!r}, and lose '
        f'{1 - results[label].objects:.0%} of its objects. Run `mmpca train '
        f'{getattr(dataset, "data_root", None) or "FOLDER"}`, which chooses a scale and a basis '
        f'that keep them, or {" and ".join(fixes)}.'
    )
