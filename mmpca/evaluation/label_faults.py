"""Ranking annotations by how wrong they look beside a model's predictions.

A model learns what most masks agree on, so a bad mask disagrees with it in a way that the others
do not. Each kind of fault has a measure, which is then judged by its spread over all images.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import scipy.fft

from ..datasets.masks.coding import IGNORE
from ..utils.classes import has_background

# Larger images are sampled at every few pixels.
SIDE = 256
# In those samples: the blur of outlines, and the shift that is still within their own error.
BLUR, LEAST_SHIFT = 1.5, 3
MOST_SHIFT = 0.2
# Added to each measure's spread, so that where all images agree a trifle does not stand out.
SHIFT_FLOOR, UNANNOTATED_FLOOR, PAIR_FLOORS = 0.04, 0.1, (0.003, 0.02)
# From this score on, an image is worth a look.
SUSPECT = 2


class Shift(NamedTuple):
    """Moving the mask back by so many pixels raises the correlation of the outlines by `gain`."""

    right: int
    down: int
    gain: float


@dataclass(frozen=True)
class Evidence:
    """What one image shows. Areas are shares of the image, weighted by the model's confidence.

    Attributes:
        pairs: By the annotated class and the predicted one.
        unannotated: For each class, its largest predicted region that the mask hardly touches.
    """

    pairs: np.ndarray
    unannotated: np.ndarray
    shift: Shift


class Suspect(NamedTuple):
    """`image` is an index. Below a `score` of `SUSPECT`, there is no `fault` and no `reason`."""

    image: int
    score: float
    fault: str = ''
    reason: str = ''


def examine(
    truth: np.ndarray, predicted: np.ndarray, confidence: np.ndarray, num_classes: int
) -> Evidence:
    """From three maps of one size. The confidence is the predicted class's probability."""
    step = math.ceil(max(truth.shape) / SIDE)
    truth, predicted, confidence = (each[::step, ::step] for each in (truth, predicted, confidence))
    counted = (truth != IGNORE) & (predicted != IGNORE)
    weights = np.where(counted, confidence**2 / truth.size, 0)
    pairs = np.zeros((num_classes, num_classes), np.float32)
    np.add.at(pairs, (truth[counted], predicted[counted]), weights[counted])
    unannotated = np.zeros(num_classes)
    for label in np.flatnonzero(pairs.sum(0)):
        _, regions = cv2.connectedComponents((predicted == label).view(np.uint8))
        areas, annotated = (
            np.bincount(regions.ravel(), each.ravel())[1:]
            for each in (weights, weights * (truth == label))
        )
        unannotated[label] = (areas - 2 * annotated).max(initial=0)
    right, down, gain = _best_shift(truth, predicted, counted)
    return Evidence(pairs, unannotated, Shift(right * step, down * step, gain))


def rank_suspects(evidence: Sequence[Evidence], classes: Sequence[str]) -> list[Suspect]:
    """Every image, the most suspect first."""
    pairs = np.stack([each.pairs for each in evidence])
    annotated, predicted = pairs.sum(2), pairs.sum(1)
    usual_area = (predicted**2).sum(0) / (predicted.sum(0) + 1e-9)  # where the class is seen at all
    wrong = pairs * ~np.eye(len(classes), dtype=bool)
    floors = np.clip(0.2 * np.minimum.outer(usual_area, usual_area), *PAIR_FLOORS)
    # Where the model is often wrong about a class, its seeing that class says little.
    precision = pairs.sum(0).diagonal() / (predicted.sum(0) + 1e-9)
    confused = precision**2 * _unusual(wrong, floors)
    regions = np.stack([each.unannotated for each in evidence])
    regions[:, 0] *= not has_background(classes)
    shares = regions / (regions + annotated + 0.1 * usual_area + 1e-3)
    missing = precision**2 * _unusual(shares, UNANNOTATED_FLOOR)
    shifted = _unusual(np.array([each.shift.gain for each in evidence]), SHIFT_FLOOR)
    scores = np.max([confused.max((1, 2)), missing.max(1), shifted], 0)

    def suspect(image: int) -> Suspect:
        if scores[image] < SUSPECT:
            return Suspect(image, float(scores[image]))
        marked, seen = divmod(int(confused[image].argmax()), len(classes))
        if missing[image].max() > confused[image].max():
            seen = int(missing[image].argmax())
            marked = int(wrong[image, :, seen].argmax())
        shift = evidence[image].shift if shifted[image] >= SUSPECT else None
        fault = _name_fault(pairs[image], marked, seen, shift, classes)
        return Suspect(image, float(scores[image]), *fault)

    return [suspect(image) for image in np.argsort(-scores, kind='stable').tolist()]


def _unusual(values: np.ndarray, floor: float | np.ndarray) -> np.ndarray:
    """0 for the median image, and at most 1 for nine in ten."""
    median, high = np.percentile(values, (50, 90), axis=0, method='lower')
    return (values - median) / (high - median + floor)


def _name_fault(
    pairs: np.ndarray, marked: int, seen: int, shift: Shift | None, classes: Sequence[str]
) -> tuple[str, str]:
    """Where the mask has the class `marked`, the model most unusually sees the class `seen`."""
    background = 0 if has_background(classes) else None
    is_mostly_wrong = pairs[marked, seen] > pairs[marked, marked]
    if is_mostly_wrong and pairs[seen, marked] > pairs[seen, seen]:
        names = ' and '.join(classes[label] for label in sorted((marked, seen)))
        return 'swapped class', f'{names} seem to have changed places.'
    if shift:
        offsets = (shift.right, 'to the left', 'to the right'), (shift.down, 'up', 'down')
        where = ' and '.join(f'{abs(n)} pixels {words[n > 0]}' for n, *words in offsets if n)
        return 'shift', f'The mask seems to have moved {where}.'
    if seen == background:
        return 'extra object', f'The mask has {classes[marked]} where the model sees nothing.'
    if is_mostly_wrong and marked != background:
        return 'swapped class', f'What the mask calls {classes[marked]} looks like {classes[seen]}.'
    return 'missing object', f'The model sees {classes[seen]} where the mask has {classes[marked]}.'


def _best_shift(truth: np.ndarray, predicted: np.ndarray, counted: np.ndarray) -> Shift:
    """By the correlation of the classes' gradients, which peaks where outlines coincide."""
    reach = [max(1, min(side - 1, round(MOST_SHIFT * max(truth.shape)))) for side in truth.shape]
    size = [scipy.fft.next_fast_len(n + r, True) for n, r in zip(truth.shape, reach, strict=True)]
    product, energies = np.zeros((size[0], size[1] // 2 + 1), np.complex64), np.zeros(2)
    for label in np.intersect1d(truth[counted], predicted[counted]):
        planes = [
            cv2.GaussianBlur((each == label).astype(np.float32), (0, 0), BLUR)
            for each in (truth, predicted)
        ]
        slopes = np.array([[cv2.Scharr(p, -1, n, 1 - n) for n in (0, 1)] for p in planes])
        energies += np.square(slopes).sum((1, 2, 3))
        spectra = scipy.fft.rfft2(slopes, size)
        product += (spectra[0] * spectra[1].conj()).sum(0)
    if not energies.all():
        return Shift(0, 0, 0)
    downs, rights = np.ogrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1]
    match = scipy.fft.irfft2(product, size)[downs, rights] / np.sqrt(energies.prod())
    in_place = match[np.hypot(downs, rights) < LEAST_SHIFT].max()
    row, column = np.unravel_index(match.argmax(), match.shape)
    return Shift(int(column - reach[1]), int(row - reach[0]), float(match.max() - in_place))
