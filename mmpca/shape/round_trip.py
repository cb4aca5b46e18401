"""How much of a mask is left at a network's scale and in its basis. It takes no training.

What is lost here, no network can predict, so the result is a ceiling on the score.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from .basis import THRESHOLD, ShapeBasis
from .masks import resize, resize_mask
from .overlap import boundary_iou, iou

# A larger mask is represented by a part of this side, so that the cost does not grow with it.
EXCERPT_SIDE = 1024
EXCERPTS_PER_CLASS = 16
# A smaller speck is more often a slip of the brush, or JPEG noise, than an object.
MIN_OBJECT_PIXELS = 9


class Excerpt(NamedTuple):
    """One class in a part of one mask. `image_size` is the (height, width) of the whole mask."""

    label: int
    mask: np.ndarray
    image_size: tuple[int, int]


class RoundTrip(NamedTuple):
    """Means over one class's excerpts. `objects` is the share of them that leave a trace."""

    iou: float
    boundary_iou: float
    objects: float


def take_excerpts(
    masks: Iterable[np.ndarray], labels: Sequence[int], rng: np.random.Generator
) -> list[Excerpt]:
    """A few excerpts of each class in `labels`. It stops reading `masks` once it has enough."""
    excerpts: list[Excerpt] = []
    taken: Counter[int] = Counter()
    for mask in masks:
        wanted = [label for label in labels if taken[label] < EXCERPTS_PER_CLASS]
        for label in np.intersect1d(wanted, np.flatnonzero(np.bincount(mask.ravel()))).tolist():
            excerpts.append(Excerpt(label, _around_outline(mask == label, rng), mask.shape))
            taken[label] += 1
        if all(taken[label] >= EXCERPTS_PER_CLASS for label in labels):
            break
    return excerpts


def measure_round_trip(
    excerpts: Iterable[Excerpt],
    zoom: Callable[[tuple[int, int]], float],
    basis: ShapeBasis | None = None,
) -> dict[int, RoundTrip]:
    """Resize each excerpt, pass it through the basis, resize it back, and compare.

    Args:
        excerpts: From `take_excerpts`.
        zoom: The factor by which an image of a given (height, width) is resized.
        basis: A shared basis. Without one, the scale alone is tested.

    Returns:
        The result for each label that has an excerpt.
    """
    rows = defaultdict(list)
    for label, mask, image_size in excerpts:
        left = _round_trip(mask, zoom(image_size), basis)
        rows[label].append((iou(left, mask), boundary_iou(left, mask), _objects_kept(mask, left)))
    return {label: RoundTrip(*np.mean(scores, axis=0).tolist()) for label, scores in rows.items()}


def _around_outline(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if max(mask.shape) <= EXCERPT_SIDE:
        return mask
    places = np.flatnonzero(mask[:, 1:] != mask[:, :-1])
    if len(places):
        centre = np.unravel_index(rng.choice(places), (len(mask), mask.shape[1] - 1))
    else:
        centre = np.unravel_index(mask.argmax(), mask.shape)
    last = np.maximum(np.array(mask.shape) - EXCERPT_SIDE, 0)
    top, left = np.clip(np.array(centre) - EXCERPT_SIDE // 2, 0, last)
    return mask[top : top + EXCERPT_SIDE, left : left + EXCERPT_SIDE].copy()


def _round_trip(mask: np.ndarray, zoom: float, basis: ShapeBasis | None) -> np.ndarray:
    small = resize_mask(mask, tuple(max(1, round(side * zoom)) for side in mask.shape))
    if basis is None:
        return resize_mask(small, mask.shape)
    scores = basis.decode(basis.encode(small), small.shape)
    return resize(np.ascontiguousarray(scores), mask.shape) > THRESHOLD


def _objects_kept(mask: np.ndarray, left: np.ndarray) -> float:
    """The share of the connected parts of `mask` that touch `left`."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8))
    large = np.bincount(parts[mask], minlength=count) >= MIN_OBJECT_PIXELS
    touched = np.bincount(parts[mask & left], minlength=count) > 0
    return float(touched[large].mean()) if large.any() else 1.0
