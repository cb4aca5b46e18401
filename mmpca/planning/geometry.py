"""What the training masks say about scale, basis and symmetry."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import Sample
from ..shape import general_basis
from ..shape.round_trip import (
    EXCERPTS_PER_CLASS,
    Excerpt,
    RoundTrip,
    measure_round_trip,
    take_excerpts,
)
from ..utils.choices import Choice

# Below 384, the masks may survive, but the network draws their outlines less well.
LONG_SIDES = (384, 512, 768, 1024, 1536, 2048)
# A milder resize saves too little to be worth it.
WORTH_SHRINKING = 0.8
# (Patch size, components), cheapest first. The last loses nothing.
BASES = ((8, 16), (4, 10), (4, 16))
# What every class must keep of itself, at a scale or in a basis.
ENOUGH = RoundTrip(iou=0.98, boundary_iou=0.95, objects=0.85)
# A class is thin if a quarter of the scale leaves less than this IoU.
THIN_IOU = 0.75
MAX_MASKS, SYMMETRY_MASKS, MIN_SYMMETRY_MASKS = 96, 24, 6
LAYOUT_SIDE = 8
# The share of a turn's or a mirror's effect on the masks that must be common to them.
UPRIGHT, SIDED = 0.15, 0.5
# A small window of a thin shape shows little of the layout, so it must be very regular to matter.
THIN_UPRIGHT = 0.5


class Geometry(NamedTuple):
    """`long_side` is None for native resolution."""

    long_side: int | None
    patch_size: int
    num_components: int
    is_thin: bool
    scale_choice: Choice
    basis_choice: Choice

    def size_of(self, size: Sequence[int]) -> tuple[float, float]:
        """An image's (height, width) as the network sees it."""
        zoom = self.long_side / max(size) if self.long_side else 1
        return size[0] * zoom, size[1] * zoom


def choose_geometry(samples: Sequence[Sample], labels: Sequence[int]) -> Geometry:
    """The smallest scale, and then the cheapest basis, that keep every class in `labels`."""
    rng = np.random.default_rng(0)
    excerpts = take_excerpts(_masks_covering(samples, labels, rng), labels, rng)
    usual_side = statistics.median(max(sample.size) for sample in samples)
    long_side, scale_choice = _choose_scale(
        excerpts,
        [side for side in LONG_SIDES if side <= WORTH_SHRINKING * usual_side],
    )
    quarter = measure_round_trip(excerpts, lambda size: _zoom(long_side)(size) / 4)
    is_thin = max(each.iou for each in quarter.values()) < THIN_IOU
    # The scale has had its test, so the basis is judged by what it loses beyond that.
    scaled = _worst(excerpts, long_side)
    for basis in BASES[is_thin:]:
        kept = _worst(excerpts, long_side, basis)
        if _is_enough(RoundTrip(*np.divide(kept, scaled).tolist())):
            break
    basis_choice = Choice(
        'Basis',
        f'{basis[1]} components of {basis[0]}-pixel patches',
        f'The cheapest that keeps the masks: the worst class comes through with {_stated(kept)}.',
    )
    return Geometry(long_side, *basis, is_thin, scale_choice, basis_choice)


def _masks_covering(
    samples: Sequence[Sample], labels: Sequence[int], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Masks in random order, less those that add nothing. The largest loses most, so it leads."""
    shuffled = [samples[index] for index in rng.permutation(len(samples))]
    largest = max(shuffled, key=lambda sample: max(sample.size))
    seen: Counter[int] = Counter()
    read = 0
    for sample in [largest, *(each for each in shuffled if each is not largest)]:
        present = [label for label in labels if sample.class_pixels[label]]
        wanted = EXCERPTS_PER_CLASS if read < MAX_MASKS else 1
        if any(seen[label] < wanted for label in present):
            seen.update(present)
            read += 1
            yield sample.labels()


def _choose_scale(excerpts: list[Excerpt], sides: list[int]) -> tuple[int | None, Choice]:
    reason = 'The images are too small to gain by shrinking.'
    for side in sides:
        kept = _worst(excerpts, side)
        if _is_enough(kept):
            reason = f'The smallest that keeps the masks: the worst class keeps {_stated(kept)}.'
            return side, Choice('Scale', f'A longer side of {side} pixels', reason)
        reason = (
            f'Even at a longer side of {side}, the worst class would keep only {_stated(kept)}.'
        )
    return None, Choice('Scale', 'Native resolution', reason)


def _zoom(long_side: int | None) -> Callable[[tuple[int, int]], float]:
    return lambda size: long_side / max(size) if long_side else 1


def _worst(
    excerpts: list[Excerpt], long_side: int | None, basis: tuple[int, int] | None = None
) -> RoundTrip:
    results = measure_round_trip(
        excerpts, _zoom(long_side), general_basis(*basis) if basis else None
    )
    return RoundTrip(*np.min(list(results.values()), axis=0).tolist())


def _is_enough(kept: RoundTrip) -> bool:
    return all(has >= needs for has, needs in zip(kept, ENOUGH, strict=True))


def _stated(kept: RoundTrip) -> str:
    scores = f'IoU {kept.iou:.3f} and boundary IoU {kept.boundary_iou:.3f}'
    return (
        scores
        if kept.objects >= ENOUGH.objects
        else f'{scores}, in {kept.objects:.0%} of its objects'
    )


class Symmetry(NamedTuple):
    """Whether the masks have an up, and whether they have a left and a right."""

    is_upright: bool
    is_sided: bool


def find_symmetry(samples: Sequence[Sample], num_classes: int, is_thin: bool) -> Symmetry | None:
    """None if there are too few masks to tell."""
    if len(samples) < MIN_SYMMETRY_MASKS:
        return None
    chosen = np.random.default_rng(0).permutation(len(samples))[:SYMMETRY_MASKS]
    layouts = np.stack([_layout(samples[index].stored_labels(), num_classes) for index in chosen])
    turned = _common_share(layouts - np.rot90(layouts, axes=(2, 3)))
    mirrored = _common_share(layouts - layouts[..., ::-1])
    return Symmetry(turned > (THIN_UPRIGHT if is_thin else UPRIGHT), mirrored > SIDED)


def _layout(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """Each class's share of each cell in a coarse grid over the central square."""
    top, left = (np.array(labels.shape) - min(labels.shape)) // 2
    square = labels[top : top + min(labels.shape), left : left + min(labels.shape)]
    side = LAYOUT_SIDE * 16
    small = cv2.resize(square, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
    planes = small == np.arange(min(num_classes, IGNORE))[:, None, None]
    return planes.reshape(-1, LAYOUT_SIDE, 16, LAYOUT_SIDE, 16).mean((2, 4))


def _common_share(changes: np.ndarray) -> float:
    """How alike the changes are: 1 if all are the same, and about 0 if they are unrelated."""
    rows = changes.reshape(len(changes), -1)
    own = (rows**2).sum()
    between = (rows.sum(0) ** 2).sum() - own
    return float(between / (len(rows) - 1) / own) if own else 0.0
