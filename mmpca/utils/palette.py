"""The colours of classes."""

import colorsys
import re
from collections.abc import Sequence

import numpy as np

from .errors import InputError

BINARY_PALETTE = [[0, 0, 0], [255, 64, 160]]

Colour = str | Sequence[int]


def full_palette(count: int, given: Sequence[Colour | None] = ()) -> np.ndarray:
    """An RGB colour for each class, (count, 3): the given one, or else the default."""
    colours = [*given[:count], *[None] * (count - len(given))]
    rows = [_default(n, count) if each is None else rgb_of(each) for n, each in enumerate(colours)]
    return np.array(rows, np.uint8).reshape(count, 3)


def rgb_of(colour: Colour) -> list[int]:
    """From `#RRGGBB`, or three numbers."""
    if isinstance(colour, str) and re.fullmatch(r'#[0-9a-fA-F]{6}', colour):
        return list(bytes.fromhex(colour[1:]))
    if np.shape(colour) == (3,) and all(value in range(256) for value in colour):
        return [int(value) for value in colour]
    raise InputError(f"{colour!r} is no colour: give '#RRGGBB', or three numbers from 0 to 255.")


def _default(label: int, count: int) -> list[int]:
    if count == 2 or not label:
        return BINARY_PALETTE[label]
    # Steps of the golden ratio keep neighbouring classes far apart in hue.
    hue, brightness = (0.3 + 0.618034 * label) % 1, (1.0, 0.8, 0.6)[(label - 1) // 8 % 3]
    return [round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.75, brightness)]
