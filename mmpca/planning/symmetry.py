"""Which mirrors and turns keep the labels' meaning, as the classes' names and masks show it.

A class that is always to the left of another may be what it is for that reason. Mirroring is then
safe only if each such class has a counterpart, whose label it takes.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import scipy.ndimage

from ..datasets.masks.coding import IGNORE
from ..shape.round_trip import Excerpt
from ..utils.choices import Choice
from ..utils.classes import foreground_labels
from ..utils.errors import first_few

OTHER_SIDE = {'left': 'right', 'right': 'left', 'l': 'r', 'r': 'l', 'lt': 'rt', 'rt': 'lt'}
DIRECTIONS = {
    *OTHER_SIDE,
    'up',
    'down',
    'upper',
    'lower',
    'top',
    'bottom',
    'horizontal',
    'vertical',
}
SLIGHT_TURN, ANY_ANGLE = 15, 180
THUMBNAIL_SIDE = 256
# A relation runs from -1 to 1 in each mask. It is a rule if its mean is this far from 0, by so many
# standard errors.
RULE, SIGNIFICANT = 0.7, 3.3
# A shape with this standardised moment clearly leans or points to one side.
CLEAR_MOMENT = 0.2
# Mirror images of each other differ by less in area, and it takes so many masks to compare them.
AREA_RATIO, MASKS_TO_COMPARE = 2, 10
# Outlines have a direction if so much of their length is lined up.
LINED_UP = 0.3

# The label that each class has in a mirror image.
MirrorLabels = tuple[int, ...]


class Augmentation(NamedTuple):
    """`mirror_labels` is None if images are never mirrored."""

    max_degrees: int
    rotation_reason: str
    mirror_labels: MirrorLabels | None
    mirror_reason: str

    @property
    def flip(self) -> bool:
        return self.mirror_labels is not None

    def unmirrored(self, reason: str) -> 'Augmentation':
        return self._replace(mirror_labels=None, mirror_reason=reason)

    @property
    def swap(self) -> dict[str, list[int]]:
        """The option of the steps that mirror. Empty if no class changes its label."""
        labels = list(self.mirror_labels or ())
        return {} if labels == sorted(labels) else dict(mirror_labels=labels)

    @property
    def rotation(self) -> Choice:
        value = 'Any angle' if self.max_degrees == ANY_ANGLE else f'Up to {self.max_degrees}°'
        return Choice('Rotation', value, self.rotation_reason)

    def mirroring(self, names: Sequence[str]) -> Choice:
        value = 'Used' if self.flip else 'Never'
        labels = enumerate(self.mirror_labels or ())
        if pairs := [f'{names[own]} ↔ {names[other]}' for own, other in labels if own < other]:
            value += f', with labels swapped: {first_few(pairs)}'
        return Choice('Mirroring', value, self.mirror_reason)


class Layout:
    """How the classes lie in the masks.

    For each class, a row of relations: how far it is to the left of each other class and of the
    image's centre, and how its shape leans and points. A mirror changes the sign of each.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.masks = names, 0
        count = len(names)
        self.sums, self.squares, self.counts, self.above = np.zeros((4, count, count + 4))
        self.areas = np.zeros(count)

    def add(self, whole: np.ndarray) -> np.ndarray:
        """Returns the mask, so that one reading serves others too."""
        step = -(-min(whole.shape) // THUMBNAIL_SIDE)
        mask = np.ascontiguousarray(whole[::step, ::step])
        count, pixels = len(self.names), np.bincount(mask.ravel(), minlength=IGNORE)
        labels = np.flatnonzero(pixels[:count])
        # With one kind of object, the way that it faces cannot be what tells two classes apart.
        shapes = _leanings(mask, labels) if count > 2 else np.zeros((len(labels), 3))
        relations = np.column_stack([_left_of(mask, labels), shapes])
        places = np.ix_(labels, [*labels, *range(count, count + 4)])
        self.sums[places] += relations
        self.squares[places] += relations**2
        self.counts[places] += 1
        self.above[places] += np.pad(_left_of(mask.T, labels), ((0, 0), (0, 3)))
        self.areas += pixels[:count] / mask.size
        self.masks += 1
        return whole

    def sided_classes(self, mirror_labels: MirrorLabels | None = None) -> list[str]:
        """Those that mirroring, with this change of labels, would put where they never are."""
        count = len(self.names)
        labels = np.array(mirror_labels or range(count))
        twin = np.ix_(labels, [*labels, *range(count, count + 4)])
        is_broken = self._is_rule(self.sums + self.sums[twin], self.counts + self.counts[twin], 2)
        # A pair must also match where only one of the two follows a rule.
        seen = np.maximum(self.counts, 1)
        means = self.sums / seen
        variances = np.maximum(self.squares / seen - means**2, 0) / seen
        gaps = np.abs(means + means[twin])
        entries = np.arange(means.size).reshape(means.shape)
        is_broken |= (
            (entries != entries[twin])
            & (np.minimum(self.counts, self.counts[twin]) >= min(MASKS_TO_COMPARE, self.masks))
            & (gaps > np.maximum(RULE, SIGNIFICANT * np.sqrt(variances + variances[twin])))
        )
        areas = self.areas / seen.diagonal()
        is_unlike = (areas > AREA_RATIO * areas[labels]) & (areas[labels] > 0)
        return self._named(is_broken.any(1) | is_unlike)

    def placed_classes(self) -> list[str]:
        """Those whose name or place has a side, an up or a down."""
        is_named = [bool(DIRECTIONS & set(_words(name))) for name in self.names]
        is_placed = self._is_rule(self.sums, self.counts) | self._is_rule(self.above, self.counts)
        return self._named(is_placed.any(1) | is_named)

    def _is_rule(self, sums: np.ndarray, counts: np.ndarray, times_counted: int = 1) -> np.ndarray:
        sums, counts = np.abs(sums) / times_counted, counts / times_counted
        # A few masks prove nothing, but they are all there is, and not to mirror costs little.
        is_known = (sums > SIGNIFICANT * np.sqrt(counts)) | (counts > self.masks / 2)
        return is_known & (sums > RULE * counts)

    def _named(self, is_meant: np.ndarray) -> list[str]:
        meant = np.flatnonzero(is_meant).tolist()
        objects = [label for label in meant if label in foreground_labels(self.names)]
        return [self.names[label] for label in objects or meant]


def _left_of(mask: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For a pixel of each class and one of each other, or the centre: P(left) − P(right)."""
    width = mask.shape[1]
    places = mask.astype(np.intp) * width + np.arange(width)
    columns = np.bincount(places.ravel(), minlength=256 * width).reshape(256, width)[labels]
    shares = np.vstack([columns / columns.sum(1, keepdims=True), np.arange(width) == width // 2])
    return shares[:-1] @ (1 - 2 * shares.cumsum(1) + shares).T


def _leanings(mask: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The moments of each class's largest part that a mirror negates."""
    boxes, rows = scipy.ndimage.find_objects(mask.astype(np.intp) + 1), []
    for label in labels:
        _, parts = cv2.connectedComponents((mask[boxes[label]] == label).view(np.uint8))
        largest = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        moments = cv2.moments(largest.view(np.uint8))
        x, y = (np.sqrt(moments[name] / moments['m00'] + 1) for name in ('mu20', 'mu02'))
        odd = [moments['mu11'] / x / y, moments['mu30'] / x**3, moments['mu12'] / x / y**2]
        rows.append(np.divide(odd, moments['m00'] * CLEAR_MOMENT))
    return np.clip(np.reshape(rows, (-1, 3)), -1, 1)


def _words(name: str) -> tuple[str, ...]:
    return tuple(map(str.lower, re.findall(r'[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+', name)))


def named_pairs(names: Sequence[str]) -> MirrorLabels | None:
    """Each class's counterpart by name, or itself. None if a left or a right has none."""
    words, labels = list(map(_words, names)), []
    for label, own in enumerate(words):
        other = tuple(OTHER_SIDE.get(word, word) for word in own)
        if other != own and words.count(other) == words.count(own) == 1:
            labels.append(words.index(other))
        elif {'left', 'right'} & set(own):
            return None
        else:
            labels.append(label)
    return tuple(labels)


def outlines_line_up(excerpts: Iterable[Excerpt]) -> bool:
    """Whether the outlines of some class run mostly in one direction, as wires or lanes do."""
    doubled: dict[int, list[complex]] = {}
    for label, mask, _ in excerpts:
        across, down = cv2.spatialGradient(mask.view(np.uint8))
        normals = (across + 1j * down)[(across != 0) | (down != 0)]
        # Squaring doubles the angle, so the two sides of a line agree.
        doubled.setdefault(label, []).append((normals**2).sum() / max((abs(normals) ** 2).sum(), 1))
    return any(abs(np.mean(each)) > LINED_UP for each in doubled.values())


def safe_augmentation(layout: Layout, reason_to_turn: str | None) -> Augmentation:
    """With no trial to show more, images are turned freely only if there is a reason to."""
    if placed := layout.placed_classes():
        rotation = SLIGHT_TURN, f'These classes have a place or a direction: {first_few(placed)}.'
    elif reason_to_turn:
        rotation = ANY_ANGLE, reason_to_turn
    else:
        rotation = SLIGHT_TURN, 'The images may have an up and a down.'
    if (pairs := named_pairs(layout.names)) is None:
        return Augmentation(*rotation, None, 'A class is named left or right, with no counterpart.')
    if sided := layout.sided_classes(pairs):
        return Augmentation(*rotation, None, f'These classes keep to a side: {first_few(sided)}.')
    if pairs == tuple(sorted(pairs)):
        return Augmentation(*rotation, pairs, 'No class keeps to a side.')
    return Augmentation(*rotation, pairs, 'Their names pair them, and their masks agree.')
