"""Matching found objects with true ones, and the scores that follow."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pycocotools.mask

from .found import Objects

# COCO's. The cell field leaves out the last.
IOUS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
# Found objects at a time, so that no table has every pair.
CHUNK = 512

# An object's class, its packed run lengths, and whether it is a crowd.
TrueObject = tuple[int, str, bool]


class Matches(NamedTuple):
    """Of one image with m found objects.

    Attributes:
        true_labels: The classes of its true objects, less the crowds.
        labels, scores: (m,).
        hits: (IOUS, m): 1 for a match, 0 for none, and -1 for an object that lies in a crowd.
        errors: The indices of the true objects that are `missed`, `merged` or `split`, and of
            the found ones that are `extra`, at an IoU of 0.5.
    """

    true_labels: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    hits: np.ndarray
    errors: dict[str, list[int]]

    @property
    def accuracies(self) -> np.ndarray:
        """TP / (TP + FP + FN) at IoUs from 0.5 to 0.9. An image that is rightly empty has 1."""
        total = len(self.true_labels) + (self.hits == 0).sum(1)
        return np.where(total, (self.hits == 1).sum(1) / np.maximum(total, 1), 1)[:-1]

    @property
    def count_error(self) -> float:
        """As a share of the true count."""
        count = len(self.true_labels)
        return abs(np.count_nonzero(self.hits[0] >= 0) - count) / max(count, 1)


def match_objects(truth: Sequence[TrueObject], found: Objects) -> Matches:
    """As COCO does it: surest first, each takes the best free true object of its class."""
    size = list(found.ids.shape)
    true_masks = [dict(size=size, counts=counts) for _, counts, _ in truth]
    masks = [dict(size=size, counts=counts) for counts in found.run_lengths()]
    true_labels, is_crowd = (np.array([each[n] for each in truth], int) for n in (0, 2))
    true_areas, areas = np.array([pycocotools.mask.area(m) for m in true_masks]), found.areas()
    scores = np.ones(len(masks)) if found.scores is None else found.scores
    hits, taken = (
        np.zeros((len(IOUS), len(masks)), np.int8),
        np.zeros((len(IOUS), len(truth)), bool),
    )
    # The true objects that lie mostly in a found one, and the reverse.
    holds: dict[int, list[int]] = {}
    pieces: dict[int, list[int]] = {}
    order = np.argsort(-scores, kind='stable').tolist() if truth else []
    for start in range(0, len(order), CHUNK):
        chunk = order[start : start + CHUNK]
        table = pycocotools.mask.iou([masks[n] for n in chunk], true_masks, is_crowd.tolist())
        for index, ious in zip(chunk, table, strict=True):
            near = np.flatnonzero((ious > 0) & (true_labels == found.labels[index]))
            hits[ious[near[is_crowd[near] > 0]].max(initial=0) >= IOUS, index] = -1
            for other in sorted(near[is_crowd[near] == 0].tolist(), key=lambda n: -ious[n]):
                is_new = (ious[other] >= IOUS) & ~taken[:, other] & (hits[:, index] < 1)
                hits[is_new, index], taken[is_new, other] = 1, True
                shared = (areas[index] + true_areas[other]) * ious[other] / (1 + ious[other])
                if 2 * shared > true_areas[other]:
                    holds.setdefault(index, []).append(other)
                if 2 * shared > areas[index]:
                    pieces.setdefault(other, []).append(index)
    missed, extra = np.flatnonzero(~taken[0] & (is_crowd == 0)), np.flatnonzero(hits[0] == 0)
    errors = _errors(set(missed.tolist()), set(extra.tolist()), holds, pieces)
    return Matches(true_labels[is_crowd == 0], found.labels, scores, hits, errors)


def mask_ap(images: Sequence[Matches]) -> float:
    """COCO's average precision, with no limit on the objects in an image. 0 if none is true."""
    true_labels, labels, scores, hits = (
        np.concatenate([image[field] for image in images], axis=-1) for field in range(4)
    )
    order, precisions = np.argsort(-scores, kind='stable'), []
    for label, count in Counter(true_labels.tolist()).items():
        for row in hits[:, order[labels[order] == label]]:
            right = row[row >= 0].cumsum()
            precision = np.append(right / np.arange(1, len(right) + 1), 0)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            precisions.append(envelope[np.searchsorted(right / count, RECALLS)].mean())
    return float(np.mean(precisions or 0))


def _errors(
    missed: set[int], extra: set[int], holds: dict[int, list[int]], pieces: dict[int, list[int]]
) -> dict[str, list[int]]:
    """An object that is part of a merge or a split is neither missed nor extra."""
    merges, splits = (
        {n: own for n, own in each.items() if len(own) > 1} for each in (holds, pieces)
    )
    merged = {other for others in merges.values() for other in others}
    extra = extra.difference(merges, *splits.values())
    missed = missed.difference(merged, splits)
    return dict(missed=[*missed], extra=[*extra], merged=[*merged], split=[*splits])
