"""The masks that the arguments of `fit` and `reconstruct` name."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mmengine.registry import DATASETS

from ..shape import align_shape
from ..shape.alignment import SCALE, SIZE
from ..utils.config_files import read_config
from ..utils.config_parts import config_scope, dataset_of, hooks_of
from ..utils.errors import InputError
from .images import SUFFIXES
from .shape_sources import Shape, shapes_in_dataset, shapes_in_files, shapes_in_folder


class Source(NamedTuple):
    name: str
    shapes: Iterator[Shape]
    scale: float  # of its alignment, on a canvas of SIZE


def named_shapes(options: argparse.Namespace, size: int) -> Iterator[tuple[str, Shape]]:
    """Each shape, aligned as the options say, with the name of its data set."""
    found = False
    for source in _sources(options):
        scale = source.scale * size / SIZE if options.scale is None else options.scale
        for shape in source.shapes:
            mask = shape.mask if options.no_align else align_shape(shape.mask, size, scale)
            found = True
            yield source.name, shape._replace(mask=mask)
    if not found:
        raise InputError(f'All masks in {" ".join(options.masks)} are empty: check --mask-values.')


def _sources(options: argparse.Namespace) -> list[Source]:
    sources, files = [], []
    coding = options.mask_values, options.ignore_index
    for name in options.masks:
        path = Path(name).expanduser()
        if path.is_dir():
            sources.append(Source(name, shapes_in_folder(path, *coding), SCALE))
        elif name.lower().endswith(SUFFIXES):
            files.append(path)
        else:
            sources.append(config_source(name, options.split, options.cfg_options))
    return sources + ([Source('files', shapes_in_files(files, *coding), SCALE)] if files else [])


def config_source(name: str, split: str, changes: dict[str, object] | None = None) -> Source:
    config = read_config(name, changes)
    if not dataset_of(config, split):
        raise InputError(f'{name} has no {split}_dataloader: give another --split or config.')
    with config_scope(config):
        dataset = DATASETS.build(dataset_of(config, split))
    hook, *_ = hooks_of(config, 'PCAFitHook') or [{}]
    scale = hook.get('scale', SCALE) * SIZE / hook.get('size', SIZE)
    return Source(Path(name).stem, shapes_in_dataset(dataset), scale)
