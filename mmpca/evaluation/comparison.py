"""How much one model gains over another on the same images, and how sure that is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .headline import ImageCounts

CONFIDENCE = 0.95


class Difference(NamedTuple):
    """Two scores. The true gain lies within `margin` of theirs; None if the images cannot tell."""

    first: float
    second: float
    margin: float | None

    @property
    def gain(self) -> float:
        return self.second - self.first

    @property
    def is_clear(self) -> bool:
        return self.margin is not None and abs(self.gain) > self.margin


def paired_difference(first: ImageCounts, second: ImageCounts, groups: Sequence[str]) -> Difference:
    """In the mean of the classes' IoUs, by a jackknife over the groups of images.

    Frames of one video err together, so counting each by itself would make the interval too narrow.
    """
    first, second = (_by_group(counts, groups) for counts in (first, second))
    telling = np.count_nonzero((first.unions + second.unions).any(1))
    if telling < 2:
        return Difference(first.score, second.score, None)
    gains = second.scores_without_each - first.scores_without_each
    error = math.sqrt(len(gains) - 1) * gains.std()
    margin = stdtrit(telling - 1, (1 + CONFIDENCE) / 2) * error
    return Difference(first.score, second.score, float(margin))


def class_differences(
    first: ImageCounts, second: ImageCounts, groups: Sequence[str]
) -> list[Difference | None]:
    """None for a class that is in no mask and no prediction."""

    def of_class(column: int) -> Difference | None:
        pair = [
            ImageCounts(c.overlaps[:, [column]], c.unions[:, [column]]) for c in (first, second)
        ]
        occurs = any(each.unions.any() for each in pair)
        return paired_difference(pair[0], pair[1], groups) if occurs else None

    return [of_class(column) for column in range(first.unions.shape[1])]


def _by_group(counts: ImageCounts, groups: Sequence[str]) -> ImageCounts:
    names, numbers = np.unique(groups, return_inverse=True)
    overlaps, unions = np.zeros((2, len(names), counts.unions.shape[1]), np.int64)
    np.add.at(overlaps, numbers, counts.overlaps)
    np.add.at(unions, numbers, counts.unions)
    return ImageCounts(overlaps, unions)
