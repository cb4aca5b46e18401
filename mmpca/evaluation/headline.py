"""The one score that leads, what each other score means, and whether a lead is more than noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..utils.classes import foreground_labels
from .class_scores import Pairs

CLASS_IOU = 'ClassIoU'
# The first of these that an evaluation gives is its headline. A blank model scores 0 in each.
LEADING_KEYS = ('coco/segm_mAP', 'mask_AP', 'coco/bbox_mAP', CLASS_IOU)
MEANINGS = {
    'BoundaryIoU': 'mean over images, near the outlines',
    'mIoU': 'over all pixels, mean of all classes, with any background',
    'mDice': 'over all pixels, mean of all classes, with any background',
    'mAcc': "mean of the classes' recall",
    'aAcc': 'share of the pixels that are right',
    'coco/segm_mAP': "COCO's average precision of the masks",
    'coco/bbox_mAP': "COCO's average precision of the boxes",
    'mask_AP': "COCO's average precision of the masks",
    'ObjectAccuracy@0.5': 'mean over images of TP / (TP + FP + FN), at an IoU of 0.5',
    'ObjectAccuracy': 'mean over images of TP / (TP + FP + FN), at IoUs from 0.5 to 0.9',
    'CountError': 'mean over images, as a share of the true count; lower is better',
}
# A lead is clear if it is at least this large, and passes a one-sided test with this confidence.
LEAST_GAIN, CONFIDENCE = 0.005, 0.99


class Headline(NamedTuple):
    key: str
    value: float
    meaning: str

    def __str__(self) -> str:
        return f'{self.key} {self.value:.3f}'


def headline_of(scores: Mapping[str, float], binary: bool = False) -> Headline | None:
    """`binary` says that there are only two classes."""
    for key in LEADING_KEYS:
        if key in scores:
            return Headline(key, scores[key], meaning_of(key, binary))
    return None


def meaning_of(key: str, binary: bool = False) -> str:
    """A few words on a score. They are empty for an unknown one."""
    name, _, side = key.partition('@')
    if key == CLASS_IOU:
        classes = 'of the foreground' if binary else 'mean of the classes, without any background'
        return f'over all pixels, {classes}'
    if side and name == 'IoU':
        return f'as IoU, at a longer side of {side} pixels'
    if key in ('IoU', 'Dice'):
        note = 'an image that is rightly empty scores 1' if binary else 'with any background'
        return f'mean over images; {note}'
    return MEANINGS.get(key, '')


@dataclass(frozen=True)
class ImageCounts:
    """The pixels behind `ClassIoU`. Both are (images, classes other than the background)."""

    overlaps: np.ndarray
    unions: np.ndarray

    @classmethod
    def from_pairs(
        cls, names: Sequence[str], images: Sequence[Pairs], ignore_index: int = 255
    ) -> 'ImageCounts':
        overlaps, unions = np.zeros((2, len(images), 256), np.int64)
        for number, pairs in enumerate(images):
            for true, predicted, pixels in pairs:
                if true != ignore_index:
                    overlaps[number, true] += pixels * (true == predicted)
                    unions[number, list({true, predicted})] += pixels
        labels = foreground_labels(names)
        return cls(overlaps[:, labels], unions[:, labels])

    @property
    def score(self) -> float:
        return float(_mean_iou(self.overlaps.sum(0), self.unions.sum(0)))

    @property
    def scores_without_each(self) -> np.ndarray:
        return _mean_iou(self.overlaps.sum(0) - self.overlaps, self.unions.sum(0) - self.unions)


def is_clearly_better(first: ImageCounts, second: ImageCounts) -> bool:
    """Whether a lead in `ClassIoU` on the same images is more than the luck of their choice.

    This is a paired t-test. The score is no mean over images, so a jackknife gives its error.
    """
    gain, count = first.score - second.score, len(first.unions)
    if gain < LEAST_GAIN:
        return False
    if gain > second.score:  # a collapse shows even where a single image holds all the objects
        return True
    gains = first.scores_without_each - second.scores_without_each
    return count > 1 and gain > stdtrit(count - 1, CONFIDENCE) * math.sqrt(count - 1) * gains.std()


def _mean_iou(overlaps: np.ndarray, unions: np.ndarray) -> np.ndarray:
    """Over the classes that occur, which are the last axis."""
    return (overlaps / np.maximum(unions, 1)).sum(-1) / np.maximum((unions > 0).sum(-1), 1)
