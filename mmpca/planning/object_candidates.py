"""The recipes that the sizes of the training objects propose."""

import math
from collections.abc import Sequence

import numpy as np

from ..datasets.masks.regions import area_of, box_of
from ..datasets.objects import read_objects
from ..datasets.samples import Data, Sample
from ..utils.errors import InputError
from .candidates import LEAST_SHORT_SIDE, WORTH_SHRINKING, crop_within
from .recipe import BASES, Recipe, zoom_for

LONG_SIDES = (256, 320, 384, 512, 768, 1024, 1536, 2048)
# An object's size is the root of its area. Each image counts alike in these percentiles.
SMALL, LARGE = 10, 90
# In pixels: small objects of this size suit 8-pixel patches, and large ones need the last stage.
COARSE_ENOUGH, NEEDS_CONTEXT = 13, 64
# A resize may widen the ratio of the large objects to the small ones by this factor.
WIDER = 1.25
# The finer candidate's scale is at least this many times the safe one's.
FINER = 1.3
# Crops' sides. The widest is for large objects of at least the last size.
THIN_CROP, CROP, WIDE_CROP, FILLS_CROP = 96, 192, 256, 150
# Objects stand or lie if their boxes' mean ratio of height to width, or its inverse, is over this.
ELONGATED = 1.15
# Objects with fewer pixels are taken for slips of the brush, unless there are no others.
SPECK = 9


class ObjectSizes:
    """Of each training object: its size, its box's width and height, and its image's index."""

    def __init__(self, data: Data, samples: Sequence[Sample]) -> None:
        pairs = zip(samples, read_objects(data, samples), strict=True)
        rows = [
            (area_of(each.counts, sample.size), index, *box_of(each.counts, sample.size))
            for index, (sample, found) in enumerate(pairs)
            for each in found
            if not each.crowd
        ]
        table = np.array([r for r in rows if r[0] >= SPECK] or [r for r in rows if r[0]])
        if not len(table):
            raise InputError(
                f'{data.root} has no object to train on: look at it with `mmpca check`.'
            )
        self.roots, self.images = np.sqrt(table[:, 0]), table[:, 1].astype(int)
        self.extents = table[:, 4:] - table[:, 2:4]
        self.image_sizes, self.num_classes = [each.size for each in samples], len(data.classes)
        self.usual = sorted(self.image_sizes, key=max)[len(samples) // 2]

    def at(self, long_side: int | None) -> tuple[float, float]:
        """The small and the large objects' sizes at a scale."""
        values = self.roots * self.zooms(long_side)
        order = values.argsort()
        shares = (1 / np.bincount(self.images)[self.images])[order].cumsum()
        small, large = values[order][
            shares.searchsorted(np.array([SMALL, LARGE]) / 100 * shares[-1])
        ]
        return float(small), float(large)

    def zooms(self, long_side: int | None) -> np.ndarray:
        return np.array([zoom_for(size, long_side) for size in self.image_sizes])[self.images]

    def lie_in_all_directions(self) -> bool:
        return math.exp(abs(np.log(self.extents[:, 0] / self.extents[:, 1]).mean())) < ELONGATED

    def recipes(self) -> list[Recipe]:
        """The safe one, and then its neighbours: the other network, and a finer scale."""
        sides = list(filter(self._suits, LONG_SIDES))
        side = next(iter(sides), None)
        small, large = self.at(side)
        safe = self._recipe(side, small < COARSE_ENOUGH and large < NEEDS_CONTEXT)
        recipes = [safe]
        if small < COARSE_ENOUGH:
            recipes.append(self._recipe(side, not safe.is_thin))
        if side:
            finer = next((each for each in sides if each >= FINER * side), None)
            recipes.append(self._recipe(finer, False))
        return recipes

    def _suits(self, side: int) -> bool:
        zoom, (small, large) = zoom_for(self.usual, side), self.at(side)
        native_small, native_large = self.at(None)
        return (
            zoom <= WORTH_SHRINKING
            and zoom * min(self.usual) >= LEAST_SHORT_SIDE
            and small >= COARSE_ENOUGH
            and large / small <= WIDER * native_large / native_small
        )

    def _recipe(self, side: int | None, is_thin: bool) -> Recipe:
        small, large = self.at(side)
        # A class may depend on what lies around its object.
        has_parts = self.num_classes > 2 and not is_thin
        crop = THIN_CROP if is_thin else CROP if large < FILLS_CROP and not has_parts else WIDE_CROP
        basis = BASES[small < COARSE_ENOUGH]
        return Recipe(side, crop_within(self.usual, side, crop), *basis, is_thin, has_parts)
