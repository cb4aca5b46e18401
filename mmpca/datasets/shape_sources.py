"""The single shapes in mask files, folders or a config's data set."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log
from mmseg.datasets import LoadAnnotations

from ..utils.classes import default_names, foreground_labels
from ..utils.config_parts import unwrap_dataset
from ..utils.errors import InputError
from .formats import NoAnnotations
from .images import list_images
from .masks.as_binary import DenseMasks
from .masks.coding import IGNORE
from .masks.meaning import MaskValues, decide_meaning
from .masks.summary import MaskSummary, summarise_mask
from .reading import read_data
from .survey import Survey, or_raise
from .transforms import LoadMask


class Shape(NamedTuple):
    image: str
    class_name: str
    mask: np.ndarray


def shapes_in_files(
    paths: Sequence[Path], mask_values: MaskValues = 'auto', ignore_index: int = IGNORE
) -> Iterator[Shape]:
    """Of masks that belong together, so that one meaning holds for their values."""
    survey = Survey(paths[0].parent)
    files = or_raise(survey.of_files('masks', summarise_mask, list(map(str, paths))))
    survey.save()
    summaries = [MaskSummary(*page) for pages in files for page in pages]
    coding, count, *_ = decide_meaning(summaries, mask_values, ignore_index)
    print_log(f'{len(paths)} masks, such as {paths[0]}: {coding}.', logger='current')
    names = default_names(count)
    for path, pages in zip(paths, files, strict=True):
        for page in range(len(pages)):
            yield from _class_shapes(str(path), coding.read(path, page=page), names)


def read_binary_mask(path: Path, mask_values: MaskValues = 'auto') -> np.ndarray:
    """A file that stands alone, and shows one object."""
    summaries = summarise_mask(str(path))
    try:
        coding, count, *_ = decide_meaning(summaries, mask_values)
    except DenseMasks:  # in one file, white at the edge may be noise
        coding, count, *_ = decide_meaning(summaries, 'binary')
    except InputError as error:
        raise InputError(
            str(error).replace("the data set's mask_values", '--mask-values')
        ) from None
    if count > 2:
        raise InputError(
            f'{path} has {count} classes, not one shape: save it in black and white, or add '
            '--mask-values nonzero.'
        )
    return coding.read(path) == 1


def shapes_in_folder(
    folder: Path, mask_values: MaskValues = 'auto', ignore_index: int = IGNORE
) -> Iterator[Shape]:
    """Of all masks in `masks/`, of a data set in another format, or of a folder of bare masks."""
    if not (paths := list_images(folder / 'masks')):
        try:
            data = read_data(
                folder, mask_values=mask_values, ignore_index=ignore_index, test_split='hash'
            )
        except NoAnnotations:
            paths = list_images(folder)
        else:
            for sample in data.samples:
                yield from _class_shapes(sample.image_file, sample.stored_labels(), data.classes)
            return
    yield from shapes_in_files(paths, mask_values, ignore_index)


def shapes_in_dataset(dataset: BaseDataset) -> Iterator[Shape]:
    """Each object of an instance data set, or each class in each mask of any other."""
    for source in unwrap_dataset(dataset):
        names = source.metainfo['classes']
        for index in range(len(source)):
            if hasattr(source, 'object_shapes'):
                yield from source.object_shapes(index)
            else:
                image = source.get_data_info(index).get('seg_map_path', str(index))
                yield from _class_shapes(image, read_labels(source, index), names)


def read_labels(dataset: BaseDataset, index: int) -> np.ndarray:
    """By the pipeline's own mask step alone if it has one, which spares decoding the image."""
    for step in getattr(getattr(dataset, 'pipeline', None), 'transforms', []):
        if isinstance(step, LoadMask | LoadAnnotations):
            return step.transform(dataset.get_data_info(index))['gt_seg_map']
    sample = dataset[index]['data_samples']
    if 'gt_sem_seg' not in sample:
        raise InputError(
            f'{type(dataset).__name__} gives no class masks to take shapes from: for objects, use '
            'CocoInstanceDataset or InstanceFolderDataset.'
        )
    return sample.gt_sem_seg.data[0].numpy()


def _class_shapes(image: str, labels: np.ndarray, names: Sequence[str]) -> Iterator[Shape]:
    for label in np.flatnonzero(np.bincount(labels.ravel())[: len(names)]).tolist():
        if label in foreground_labels(names):
            yield Shape(image, names[label], labels == label)
