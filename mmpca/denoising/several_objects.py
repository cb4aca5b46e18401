"""Denoising a mask that may hold more objects than the one that a denoiser expects."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..shape import iou

# A separate part this large, against the largest one, may be an object of its own.
LEAST_SHARE = 0.02
# So thin a part is a speck or a streak, however far it reaches.
CORE = np.ones((5, 5), np.uint8)
# It is an object if, given alone, the denoiser leaves this much of it in place.
LEAST_IOU = 0.6


class Cleaned(NamedTuple):
    mask: np.ndarray
    erased_areas: list[int]  # of the large parts that were taken for noise


def clean_each_object(
    denoise: Callable[[Sequence[np.ndarray]], list[np.ndarray]], mask: np.ndarray
) -> Cleaned:
    """Denoise the mask, and then by itself each large part that the denoiser erased."""
    [cleaned] = denoise([mask])
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, CORE[:3, :3])
    count, parts = cv2.connectedComponents(cv2.morphologyEx(solid, cv2.MORPH_OPEN, CORE))
    areas = np.bincount(parts[mask], minlength=count)
    kept = np.bincount(parts[mask & cleaned], minlength=count)
    is_lost = (areas >= LEAST_SHARE * areas[1:].max(initial=1)) & (kept < areas / 2)
    erased = []
    for number in np.flatnonzero(is_lost[1:]) + 1:
        part = mask & cv2.dilate((parts == number).view(np.uint8), CORE).view(bool)
        [alone] = denoise([part])
        if iou(alone, part) >= LEAST_IOU:
            cleaned = cleaned | alone
        else:
            erased.append(int(part.sum()))
    return Cleaned(cleaned, erased)
