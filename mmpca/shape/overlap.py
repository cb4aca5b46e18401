"""Scores for the overlap of two boolean masks."""

import math

import cv2
import numpy as np

# Cheng et al., "Boundary IoU" (2021): the band is 2% of the image's diagonal wide.
BOUNDARY_RATIO = 0.02


def iou(first: np.ndarray, second: np.ndarray) -> float:
    """The intersection over union of two masks.

    Args:
        first, second: Boolean masks of the same (H, W).

    Returns:
        A score from 0 to 1. Two empty masks score 1.

    Example:
        >>> round(iou(np.array([[True, True, False]]), np.array([[False, True, True]])), 3)
        0.333
    """
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The Dice coefficient: twice the intersection, over the sum of the two areas.

    Args:
        first, second: Boolean masks of the same (H, W).

    Returns:
        A score from 0 to 1. Two empty masks score 1.

    Example:
        >>> round(dice(np.array([[True, True, False]]), np.array([[False, True, True]])), 3)
        0.5
    """
    overlap = iou(first, second)
    return 2 * overlap / (1 + overlap)


def boundary_iou(first: np.ndarray, second: np.ndarray) -> float:
    """The IoU of the bands just inside the two outlines, each 2% of the image's diagonal wide.

    The image's border counts as an outline.

    Args:
        first, second: Boolean masks of the same (H, W).

    Returns:
        A score from 0 to 1. Two empty masks score 1.

    Example:
        >>> square = np.pad(np.ones((60, 60), bool), 20)
        >>> shifted = np.roll(square, 3, axis=1)
        >>> round(iou(square, shifted), 2), round(boundary_iou(square, shifted), 2)
        (0.9, 0.33)
    """
    width = max(1, round(BOUNDARY_RATIO * math.hypot(*first.shape)))
    return iou(_inner_band(first, width), _inner_band(second, width))


def _inner_band(mask: np.ndarray, width: int) -> np.ndarray:
    square = np.ones((2 * width + 1, 2 * width + 1), np.uint8)
    core = cv2.erode(
        mask.astype(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
    )
    return mask & (core == 0)
