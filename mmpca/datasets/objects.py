"""The single objects in a sample, for instance models."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from ..objects.found import Objects, connected_objects
from .masks.coding import IGNORE, object_ids
from .masks.file import MaskFile
from .masks.regions import Region, merge_runs
from .samples import Data, Sample
from .survey import Job, Survey, or_raise


def read_objects(data: Data, samples: Sequence[Sample]) -> list[list[Region]]:
    """Each sample's objects, at the size of its image. Their labels start at 1."""
    if data.coding.kind == 'regions':
        return list(map(_drawn_objects, samples))
    survey = Survey(data.root)
    jobs = [
        Job(
            [each.image_file, each.annotation_file, *filter(None, [each.object_file])],
            functools.partial(_masked_objects, each),
            f'{each.page} {each.coding!r}',
        )
        for each in samples
    ]
    found = or_raise(survey.run('objects', jobs))
    survey.save()
    return [[Region(*each) for each in objects] for objects in found]


def tells_objects_apart(sample: Sample) -> bool:
    """If not, each connected part of a class is taken for one object."""
    return bool(sample.object_file) or sample.coding.kind in ('instances', 'regions')


def _drawn_objects(sample: Sample) -> list[Region]:
    parts = defaultdict(list)
    for index, region in enumerate(sample.regions or ()):
        if region.label > 0:
            parts[index if region.group is None else (region.label, region.group)].append(region)
    return [
        first._replace(counts=merge_runs([first.counts, *(o.counts for o in others)], sample.size))
        if others
        else first
        for first, *others in parts.values()
    ]


def _masked_objects(sample: Sample) -> list[Region]:
    labels = sample.labels()
    objects = _numbered_objects(sample, labels) if tells_objects_apart(sample) else None
    objects = objects or connected_objects(labels, range(1, IGNORE))
    return [
        Region(label, counts)
        for label, counts in zip(objects.labels.tolist(), objects.run_lengths(), strict=True)
        if label not in (0, IGNORE)
    ]


def _numbered_objects(sample: Sample, labels: np.ndarray) -> Objects | None:
    """Each has the class of most of its pixels. None for a mask of only 0 and 255."""
    file = MaskFile.read(sample.object_file or sample.annotation_file, sample.page)
    stored = sample.coding.align(object_ids(file), file, sample.image_file)
    numbers, indices = np.unique(stored[stored != 0], return_inverse=True)
    if numbers.tolist() == [IGNORE]:
        return None
    ids = np.zeros(stored.shape, np.int32)
    ids[stored != 0] = indices + 1
    fitted = cv2.resize(ids, labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    objects = Objects(fitted, np.zeros(len(numbers), np.uint8)).at_least(1)
    classes = [np.bincount(labels[box][mask]).argmax() for box, mask in objects.masks()]
    return objects._replace(labels=np.array(classes, np.uint8))
