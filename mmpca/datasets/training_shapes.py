"""A seeded sample of the shapes in any training set."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np
from mmengine.dataset import BaseDataset

from ..utils.config_parts import unwrap_dataset
from .shape_sources import read_labels

# Masks read for each shape wanted, at most: in some data sets most masks are empty.
MAX_READS_PER_SHAPE = 10


def sample_shapes(
    dataset: BaseDataset, count: int, num_classes: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Up to `count` boolean masks: the foreground if there are two classes, else single classes."""
    sources = unwrap_dataset(dataset)
    starts = [0, *accumulate(len(source) for source in sources)]
    total = starts[-1]
    classes_per_mask = -(-count // max(total, 1))
    for index in rng.choice(total, min(total, count * MAX_READS_PER_SHAPE), replace=False):
        which = int(np.searchsorted(starts, index, side='right')) - 1
        source, index = sources[which], int(index) - starts[which]
        for shape in _some_shapes(source, index, num_classes, classes_per_mask, rng):
            yield shape
            count -= 1
            if count == 0:
                return


def _some_shapes(
    dataset: BaseDataset, index: int, num_classes: int, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    if hasattr(dataset, 'object_shapes'):
        objects = list(dataset.object_shapes(index))
        yield from (objects[chosen].mask for chosen in rng.permutation(len(objects))[:count])
        return
    labels = read_labels(dataset, index)
    present = np.flatnonzero(np.bincount(labels.ravel())[:num_classes])
    shapes = present[present > 0] if num_classes == 2 else present
    yield from (labels == label for label in rng.permutation(shapes)[:count])
