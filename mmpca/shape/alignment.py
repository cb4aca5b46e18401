"""Bringing shapes to a common position and size, and perturbing them (paper, §2.2 and §3.2)."""

import math
from typing import Any

import cv2
import numpy as np

from ..utils.errors import InputError
from .masks import Array, as_binary, same_kind

# The paper's canvas, and its scale for horses.
SIZE, SCALE = 256, 80
# The canvas and scale of the denoising study.
ALIGNED_SIZE, ALIGNED_SCALE = 128, 40
SCALE_PERCENTILE = 80
MAX_ROTATION_DEGREES = 15
# The paper resizes 256 pixels to between 241 and 271, and shifts by up to 15.
MAX_RELATIVE_CHANGE = 15 / 256
# A larger shape is subsampled: this many pixels are enough to estimate a percentile.
MAX_MEASURED_PIXELS = 1_000_000


def align_shape(mask: Array, size: int = SIZE, scale: float = SCALE) -> Any:
    """Move and resize a shape to a standard position and size.

    Args:
        mask: (H, W) or (N, H, W), of booleans or of 0 and 1.
        size: The side of the square result, in pixels.
        scale: The distance from the centre within which 80% of the shape's pixels will lie. The
            paper uses 80 for horses and 60 for birds.

    Returns:
        Booleans of (size, size) or (N, size, size), as a tensor if `mask` is one. An empty mask
        stays empty.

    Example:
        >>> mask = np.zeros((100, 300), bool)
        >>> mask[10:30, 10:30] = True
        >>> aligned = align_shape(mask, size=64, scale=20)
        >>> aligned.shape, bool(aligned[32, 32])
        ((64, 64), True)
    """
    if size < 1 or scale <= 0:
        raise InputError(f'size and scale must be positive, not {size} and {scale}.')
    binary = as_binary(mask)
    aligned = np.zeros((*binary.shape[:-2], size, size), bool)
    for index in np.ndindex(binary.shape[:-2]):
        if binary[index].any():
            matrix = alignment_matrix(binary[index], size, scale)
            aligned[index] = warp_mask(binary[index], matrix, (size, size))
    return same_kind(aligned, mask)


def perturb_shape(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scale, rotate and shift a shape at random: by up to 15/256 of its canvas, and up to 15°.

    Args:
        mask: Booleans of (H, W).
        rng: The source of randomness.

    Returns:
        A new mask of the same size.

    Example:
        >>> square = np.pad(np.ones((32, 32), bool), 16)
        >>> perturb_shape(square, np.random.default_rng(0)).shape
        (64, 64)
    """
    height, width = mask.shape
    angle, zoom, right, down = rng.uniform(-1, 1, 4)
    matrix = cv2.getRotationMatrix2D(
        ((width - 1) / 2, (height - 1) / 2),
        angle * MAX_ROTATION_DEGREES,
        1 + zoom * MAX_RELATIVE_CHANGE,
    )
    matrix[:, 2] += MAX_RELATIVE_CHANGE * np.array([right * width, down * height])
    return warp_mask(mask, matrix, (height, width))


def centre_and_spread(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """A shape's centre as (x, y), and the distance from it within which 80% of the shape lies."""
    rows, columns = np.nonzero(mask)
    centre = np.array([columns.mean(), rows.mean()])
    step = math.ceil(len(rows) / MAX_MEASURED_PIXELS)
    distances = np.hypot(columns[::step] - centre[0], rows[::step] - centre[1])
    # A single pixel has no spread, but still half a pixel of radius.
    return centre, max(float(np.percentile(distances, SCALE_PERCENTILE)), 0.5)


def alignment_matrix(mask: np.ndarray, size: int, scale: float) -> np.ndarray:
    """The 2×3 affine matrix with which `align_shape` moves this mask."""
    centre, spread = centre_and_spread(mask)
    zoom = scale / spread
    return np.column_stack([zoom * np.eye(2), size / 2 - zoom * centre])


def warp_mask(mask: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Apply a 2×3 affine matrix to a boolean mask. `size` is the (height, width) of the result."""
    return cv2.warpAffine(mask.view(np.uint8) * 255, matrix, size[::-1]) > 127
