"""The recipes that the training masks propose. The first is the one that is safe without trials.

A mask that is shrunk and enlarged again shows how much detail a scale can hold. It cannot show how
much context the images need, so its neighbours are proposed too.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..datasets.samples import Data, Sample
from ..shape import general_basis
from ..shape.round_trip import (
    EXCERPTS_PER_CLASS,
    Excerpt,
    RoundTrip,
    measure_round_trip,
    take_excerpts,
)
from ..utils.choices import Choice
from ..utils.classes import foreground_labels
from ..utils.errors import InputError
from .recipe import BASES, STRIDE, Recipe, zoom_for
from .symmetry import Layout

# The first is never the safe one: the masks may survive it, but outlines are drawn less well.
LONG_SIDES = (256, 384, 512, 768, 1024, 1536, 2048)
# A milder resize saves too little to be worth it, and no resize leaves a strip narrower than this.
WORTH_SHRINKING, LEAST_SHORT_SIDE = 0.8, 96
# What a safe scale keeps of the worst class, but of the boundaries on average.
SAFE = RoundTrip(iou=0.93, boundary_iou=0.955, objects=0.85)
# The share of that IoU that a basis must keep.
BASIS_KEEPS = 0.98
# At a quarter of the scale, shapes are thin if no class keeps the first IoU, and may be below the
# second.
THIN, MAYBE_THIN = 0.75, 0.88
THIN_CROP, FINE_CROP, CROP, LEAST_CROP = 96, 192, 256, 64
MASKS_READ, MIXED_SIZES, MANY_PARTS = 96, 4, 5


class Candidate(NamedTuple):
    """`detail` is the classes' mean round-trip IoU at a quarter of the recipe's scale."""

    recipe: Recipe
    detail: float


def read_masks(data: Data, samples: Sequence[Sample]) -> tuple[Layout, list[Excerpt]]:
    """What one reading of some training masks shows."""
    pixels = np.sum([sample.class_pixels for sample in samples], axis=0)
    if np.count_nonzero(pixels) < 2:
        raise InputError(
            f'The training masks in {data.root} hold fewer than two classes, so there is nothing '
            'to learn: look at them with `mmpca check`.'
        )
    labels = [label for label in foreground_labels(data.classes) if pixels[label]]
    layout = Layout(data.classes)
    masks = map(layout.add, _masks_covering(samples, labels))
    excerpts = take_excerpts(masks, labels, np.random.default_rng(0))
    for _ in masks:  # the layout takes more of them
        pass
    return layout, excerpts


def _masks_covering(samples: Sequence[Sample], labels: Sequence[int]) -> Iterator[np.ndarray]:
    """Masks in random order, less those that add nothing. The largest loses most, so it leads."""
    shuffled = [samples[index] for index in np.random.default_rng(0).permutation(len(samples))]
    largest = max(shuffled, key=lambda sample: max(sample.size))
    seen: Counter[int] = Counter()
    read = 0
    for sample in [largest, *(each for each in shuffled if each is not largest)]:
        present = [label for label in labels if sample.class_pixels[label]]
        wanted = 2 * EXCERPTS_PER_CLASS if read < MASKS_READ else 1
        if any(seen[label] < wanted for label in present):
            seen.update(present)
            read += 1
            yield sample.labels()


class Proposer:
    """`sided` are the classes that keep to a side, which only a large crop can show."""

    def __init__(
        self, samples: Sequence[Sample], excerpts: list[Excerpt], sided: Sequence[str]
    ) -> None:
        self.sizes = [sample.size for sample in samples]
        self.sided = sided
        self.kept = cache(partial(_round_trips, excerpts))
        # That of the image with the median pixel, since a few large ones may hold nearly all.
        by_area = sorted(self.sizes, key=math.prod)
        areas = np.cumsum(list(map(math.prod, by_area)))
        self.usual = by_area[np.searchsorted(areas, areas[-1] / 2)]
        self.sides = [
            side
            for side in LONG_SIDES
            if side <= WORTH_SHRINKING * max(self.usual)
            and min(self.usual) * zoom_for(self.usual, side) >= LEAST_SHORT_SIDE
        ]
        self.safe_side = next(filter(self._is_safe, self.sides), None)

    def safe(self) -> Recipe:
        return self._recipe(self.safe_side, self._thickness() < THIN)

    def candidates(self) -> list[Candidate]:
        safe, side = self.safe(), self.safe_side
        recipes = [safe]
        if self._thickness() < MAYBE_THIN:
            recipes.append(self._recipe(side, not safe.is_thin))
        coarser = [each for each in self.sides if each < (side or math.inf)]
        if coarser and not safe.is_thin:
            recipes.append(self._recipe(coarser[-1], False))
        if side:
            is_worth = 2 * side <= WORTH_SHRINKING * statistics.median(map(max, self.sizes))
            recipes.append(self._recipe(2 * side if is_worth else None, safe.is_thin))
        return list(map(self.candidate, recipes))

    def candidate(self, recipe: Recipe) -> Candidate:
        kept = self.kept(recipe.long_side, shrink=4)
        return Candidate(recipe, statistics.fmean(each.iou for each in kept))

    def choices(self, recipe: Recipe, reason: str | None) -> list[Choice]:
        """`reason` says why the recipe was taken, unless it is the safe one."""
        scale = f'The worst class comes back from this scale with {self._stated(recipe, False)}.'
        sides = list(map(max, self.sizes))
        if max(sides) >= MIXED_SIZES * min(sides):
            scale += (
                f" The images' sizes differ {max(sides) / min(sides):.0f}-fold, and the plan suits "
                'those that hold most of the pixels.'
            )
        crops = 'Thin shapes need little context' if recipe.is_thin else 'Objects need context'
        return [
            Choice('Scale', recipe.scale, f'{reason or "The smallest that is safe."} {scale}'),
            Choice(
                'Basis',
                recipe.basis,
                f'The cheapest that keeps the masks: the worst class has {self._stated(recipe)}.',
            ),
            Choice('Crops', recipe.crop_size, f'{crops}.'),
        ]

    def _is_safe(self, side: int) -> bool:
        if side == LONG_SIDES[0]:
            return False
        ious, boundaries, objects = np.transpose(self.kept(side))
        return bool(np.greater_equal((ious.min(), boundaries.mean(), objects.min()), SAFE).all())

    def _thickness(self) -> float:
        return max(each.iou for each in self.kept(self.safe_side, shrink=4))

    def _recipe(self, side: int | None, is_thin: bool) -> Recipe:
        scaled = min(self.kept(side)).iou
        for basis in BASES[is_thin:]:
            if min(self.kept(side, basis)).iou >= BASIS_KEEPS * scaled:
                break
        is_fine = basis != BASES[0] and not self.sided
        crop = THIN_CROP if is_thin else FINE_CROP if is_fine else CROP
        has_parts = len(self.sided) >= MANY_PARTS
        return Recipe(side, crop_within(self.usual, side, crop), *basis, is_thin, has_parts)

    def _stated(self, recipe: Recipe, in_basis: bool = True) -> str:
        basis = [(recipe.patch_size, recipe.num_components)] if in_basis else []
        return f'a round-trip IoU of {min(self.kept(recipe.long_side, *basis)).iou:.3f}'


def crop_within(size: Sequence[int], long_side: int | None, crop: int) -> tuple[int, int]:
    """A square of side `crop`, cut down to about an image of `size` at that scale."""
    cells = (math.ceil(each * zoom_for(size, long_side) / STRIDE) for each in size)
    height, width = (min(max(STRIDE * count, LEAST_CROP), crop) for count in cells)
    return height, width


def _round_trips(
    excerpts: list[Excerpt], side: int | None, basis: tuple[int, int] | None = None, shrink: int = 1
) -> list[RoundTrip]:
    """Of each class."""
    results = measure_round_trip(
        excerpts, lambda size: zoom_for(size, side) / shrink, basis and general_basis(*basis)
    )
    return list(results.values())
