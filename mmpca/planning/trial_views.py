"""A trial that never saw a mirrored or turned image shows what those do to the labels."""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy.optimize

from ..shape.overlap import class_ious
from ..utils.classes import foreground_labels
from ..utils.errors import first_few
from .symmetry import ANY_ANGLE, SLIGHT_TURN, Augmentation, Layout, named_pairs
from .trial import Pairs, Trial

# A smaller difference of IoU counts for nothing.
TIE = 0.005
# A class is learnt with this IoU, and lost if it keeps under this share of it.
LEARNT, LOST = 0.4, 1 / 3
# Images have no up and down if turning them raises the errors by less than this factor.
TURN_TOLERANCE = 1.15


def tested_augmentation(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    if not _learnt(winner.pairs, layout.names):
        return safe
    return _ask_mirror(winner, layout, _ask_turn(winner, layout, safe))


def _ask_turn(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    if layout.placed_classes():
        return safe
    turned = winner.predict(np.rot90)
    upright, score = winner.class_iou(winner.pairs), winner.class_iou(turned)
    is_as_good = 1 - score < TURN_TOLERANCE * (1 - upright) + TIE
    # Thin shapes always lose a little, as a young network has learnt where its own grid lies.
    is_free = is_as_good or safe.max_degrees == ANY_ANGLE
    is_lost = _lost(winner.pairs, turned, layout.names)
    return safe._replace(
        max_degrees=ANY_ANGLE if is_free and not is_lost else SLIGHT_TURN,
        rotation_reason=f'The trial scores {upright:.3f} upright, and {score:.3f} turned.',
    )


def _ask_mirror(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    names, mirrored = layout.names, winner.predict(np.fliplr)
    labels = safe.mirror_labels
    if labels is None or _lost(winner.pairs, _swapped(mirrored, labels), names):
        labels = _counterparts(mirrored, len(names))
        if named_pairs(names) is None or layout.sided_classes(labels):
            labels = safe.mirror_labels
    if labels is None:
        return safe
    if lost := _lost(winner.pairs, _swapped(mirrored, labels), names):
        reason = f'The trial mistakes these classes in mirror images: {first_few(lost)}.'
        return safe.unmirrored(reason)
    upright, score = winner.class_iou(winner.pairs), winner.class_iou(_swapped(mirrored, labels))
    reason = f'The trial scores {upright:.3f}, and {score:.3f} on mirror images.'
    return safe._replace(mirror_labels=labels, mirror_reason=reason)


def _counterparts(mirrored: Pairs, count: int) -> tuple[int, ...]:
    """The class that each is taken for in a mirror image, where the two agree on that."""
    confusion = np.zeros((count, count))
    for true, predicted, pixels in itertools.chain(*mirrored):
        confusion[true, predicted] += pixels
    ious = confusion / (confusion.sum(0) + confusion.sum(1, keepdims=True) - confusion).clip(1)
    _, others = scipy.optimize.linear_sum_assignment(ious + ious.T + TIE * np.eye(count), True)
    return tuple(int(other) if others[other] == own else own for own, other in enumerate(others))


def _swapped(pairs: Pairs, labels: Sequence[int]) -> Pairs:
    return [[(labels[true], found, area) for true, found, area in each] for each in pairs]


def _learnt(pairs: Pairs, names: Sequence[str]) -> dict[int, float]:
    ious = class_ious(itertools.chain(*pairs))
    return {n: ious[n] for n in foreground_labels(names) if ious.get(n, 0) >= LEARNT}


def _lost(upright: Pairs, changed: Pairs, names: Sequence[str]) -> list[str]:
    after = class_ious(itertools.chain(*changed))
    learnt = _learnt(upright, names)
    return [names[n] for n, iou in learnt.items() if after.get(n, iou) < LOST * iou]
