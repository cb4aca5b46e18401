"""Scores for the overlap of two boolean masks."""

import math
from collections import Counter
from collections.abc import Iterable

import cv2
import numpy as np

# Cheng et al., "Boundary IoU" (2021): the band is 2% of the image's diagonal wide.
BOUNDARY_RATIO = 0.02
# OpenCV returns its counts in float32, which is exact up to here.
EXACT_COUNT = 2**24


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
    return iou(first & near_outline(first), second & near_outline(second))


def near_outline(labels: np.ndarray) -> np.ndarray:
    """The pixels of a mask or a uint8 label map that have another label within the band's width."""
    width = max(1, round(BOUNDARY_RATIO * math.hypot(*labels.shape)))
    square, values = (
        np.ones((2 * width + 1, 2 * width + 1), np.uint8),
        np.ascontiguousarray(labels, np.uint8),
    )
    lowest = cv2.erode(values, square)
    # In a mask, only the object's side of the outline is ever asked for.
    near = lowest != (values if labels.dtype == bool else cv2.dilate(values, square))
    near[:width] = near[-width:] = near[:, :width] = near[:, -width:] = True
    return near


def count_pairs(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[int, int, int]]:
    """(true label, predicted label, pixels) for each pair that occurs in two uint8 maps."""
    counts = np.zeros((256, 256), np.int64)
    flat = [np.ascontiguousarray(each, np.uint8).reshape(1, -1) for each in (truth, predicted)]
    for start in range(0, truth.size, EXACT_COUNT):
        parts = [each[:, start : start + EXACT_COUNT] for each in flat]
        counts += cv2.calcHist(parts, [0, 1], None, [256, 256], [0, 256, 0, 256]).astype(np.int64)
    return [
        (first, second, int(counts[first, second]))
        for first, second in np.argwhere(counts).tolist()
    ]


def class_ious(pairs: Iterable[tuple[int, int, int]]) -> dict[int, float]:
    """From `count_pairs`: the IoU of each label that is in either map."""
    overlaps: Counter[int] = Counter()
    unions: Counter[int] = Counter()
    for true, predicted, pixels in pairs:
        overlaps[true] += pixels * (true == predicted)
        unions.update(dict.fromkeys((true, predicted), pixels))
    return {label: overlaps[label] / union for label, union in unions.items()}
