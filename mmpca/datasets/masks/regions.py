"""Objects as COCO's run lengths: the one form that polygons, brush strokes and ids all take."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pycocotools.mask

from .coding import IGNORE

# COCO's `size` and `counts`, which are a list of run lengths or those packed as text.
Runs = dict[str, Any]
# Those, or packed counts alone, or polygons of x y values.
Stored = Runs | str | list[list[float]]


class Region(NamedTuple):
    """`label` is a class number, or −1 for "ignore". `counts` are packed run lengths.

    Regions with the same label and `group` are parts of one object.
    """

    label: int
    counts: str
    crowd: bool = False
    group: Hashable = None


def encode_mask(mask: np.ndarray) -> Runs:
    """Run lengths, as plain data."""
    encoded = pycocotools.mask.encode(np.asfortranarray(mask, np.uint8))
    return {'size': list(mask.shape), 'counts': encoded['counts'].decode()}


def decode_mask(stored: Stored, size: Sequence[int]) -> np.ndarray:
    """Polygons, or run lengths whether packed or not, to booleans of (height, width)."""
    return np.ascontiguousarray(pycocotools.mask.decode(packed(stored, size)), bool)


def box_of(stored: Stored, size: Sequence[int]) -> list[float]:
    """The tightest (left, top, right, bottom) around such a mask."""
    left, top, width, height = pycocotools.mask.toBbox(packed(stored, size)).tolist()
    return [left, top, left + width, top + height]


def area_of(stored: Stored, size: Sequence[int]) -> int:
    return int(pycocotools.mask.area(packed(stored, size)))


def packed(stored: Stored, size: Sequence[int]) -> Runs:
    if isinstance(stored, str):
        return {'size': list(size), 'counts': stored}
    if isinstance(stored, list):
        return pycocotools.mask.merge(pycocotools.mask.frPyObjects(stored, *size))
    if isinstance(stored['counts'], list):
        return pycocotools.mask.frPyObjects(stored, *size)
    return stored


def merge_runs(parts: Sequence[str], size: Sequence[int]) -> str:
    return pycocotools.mask.merge([packed(part, size) for part in parts])['counts'].decode()


def visible_areas(layers: Sequence[str], size: Sequence[int]) -> list[int]:
    """How many pixels of each layer show when they are painted in this order."""
    covered: list[Runs] = []
    areas = [0]
    for counts in reversed(layers):
        covered = [pycocotools.mask.merge([*covered, packed(counts, size)])]
        areas.append(area_of(covered[0], size))
    return np.diff(areas)[::-1].tolist()


def paint(regions: Iterable[Region | tuple[int, str]], size: Sequence[int]) -> np.ndarray:
    """The uint8 labels of regions on a background of 0. Later ones lie on top."""
    labels = np.zeros(size, np.uint8, order='F')
    for label, counts, *_ in regions:
        mask = pycocotools.mask.decode(packed(counts, size)).view(bool)
        np.copyto(labels, np.uint8(IGNORE if label < 0 else label), where=mask)
    return np.ascontiguousarray(labels)
