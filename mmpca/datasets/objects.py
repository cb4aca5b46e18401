"""The single objects in a sample, for instance models."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from .masks.coding import IGNORE, object_ids
from .masks.file import MaskFile, distinct
from .masks.regions import Region, area_of, encode_mask, merge_runs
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
    objects = []
    for label, mask in _masks(sample):
        if mask.shape != sample.size:
            from ..shape.masks import resize_mask  # it loads torch, which reading does not need

            mask = resize_mask(mask, sample.size)
        if area_of(counts := encode_mask(mask)['counts'], sample.size):
            objects.append(Region(label, counts))
    return objects


def _masks(sample: Sample) -> Iterator[tuple[int, np.ndarray]]:
    labels = sample.stored_labels()
    if sample.object_file or sample.coding.kind == 'instances':
        file = MaskFile.read(sample.object_file or sample.annotation_file, sample.page)
        ids = sample.coding.upright(object_ids(file), file, sample.image_file)
        if ids.shape != labels.shape:
            labels = cv2.resize(labels, ids.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        numbers = [number for number in distinct(ids).tolist() if number]
        if numbers != [IGNORE]:  # a mask of 0 and 255 does not number its objects
            for number in numbers:
                label = int(np.bincount(labels[mask := ids == number]).argmax())
                if label not in (0, IGNORE):
                    yield label, mask
            return
    for label in set(distinct(labels).tolist()) - {0, IGNORE}:
        count, parts = cv2.connectedComponents((labels == label).view(np.uint8))
        yield from ((label, parts == number) for number in range(1, count))
