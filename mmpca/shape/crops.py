"""Cutting a square around a box out of an image, and pasting a mask back (paper, §2.4)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from .masks import resize


def bounding_box(mask: np.ndarray) -> list[int]:
    """The (left, top, right, bottom) edges around a boolean mask that is not empty."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return [left, top, left + width, top + height]


class Square(NamedTuple):
    """A square in whole pixels, so a crop pastes back exactly. It may extend past the image."""

    left: int
    top: int
    side: int

    @classmethod
    def around(cls, box: Sequence[float], margin: float = 0.0) -> 'Square':
        """The square on the longer side of a (left, top, right, bottom) box, times 1 + `margin`."""
        left, top, right, bottom = box
        side = max(1, math.ceil((1 + margin) * max(right - left, bottom - top)))
        return cls(round((left + right - side) / 2), round((top + bottom - side) / 2), side)

    def crop(self, image: np.ndarray, size: int) -> np.ndarray:
        """Cut the square out of `image` and resize it to `size`. Outside the image it is 0."""
        in_image, in_square = self._overlap(image.shape)
        square = np.zeros((self.side, self.side, *image.shape[2:]), image.dtype)
        square[in_square] = image[in_image]
        return resize(square, (size, size))

    def paste(self, scores: np.ndarray, mask: np.ndarray) -> None:
        """Write a crop's `scores` into the whole image's boolean `mask`: positive is foreground."""
        in_image, in_square = self._overlap(mask.shape)
        mask[in_image] = resize(scores, (self.side, self.side))[in_square] > 0

    def _overlap(self, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        in_image, in_square = [], []
        for start, length in ((self.top, shape[0]), (self.left, shape[1])):
            first = max(start, 0)
            end = max(first, min(start + self.side, length))
            in_image.append(slice(first, end))
            in_square.append(slice(first - start, end - start))
        return tuple(in_image), tuple(in_square)
