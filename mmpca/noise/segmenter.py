"""Mistakes like those of a segmentation network, for training a denoiser that sees the photo."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from .by_strength import Scene, corrupt

CLEAN_SHARE, ROUNDED_SHARE, BLOB_SHARE, COARSE_SHARE = 0.15, 0.7, 0.3, 0.15
# How far the outline strays, over what length, and how much it is rounded, in shape thicknesses.
STRAYS, WAVE_LENGTHS, ROUNDINGS = (0.03, 0.5), (0.5, 4.0), (0.05, 0.4)
COARSE_NOISES = ('circle', 'real_image', 'occlusion', 'salt_and_pepper')
MAX_STRENGTH = 0.35


def segmenter_noise(mask: np.ndarray, grey: np.ndarray, rng: Generator) -> np.ndarray:
    """A smooth but wrong outline, at times with lost or false parts, and at times no noise at all.

    `mask` is boolean, and `grey` its photo in uint8.
    """
    if rng.random() < CLEAN_SHARE:
        return mask
    noisy = _strayed(mask, rng) if mask.any() and not mask.all() else mask
    if rng.random() < BLOB_SHARE:
        noisy = noisy ^ _blob(mask.shape, math.sqrt(max(mask.sum(), mask.size / 50)), rng)
    if rng.random() < COARSE_SHARE and noisy.any():
        kind, strength = rng.choice(COARSE_NOISES), rng.uniform(0, MAX_STRENGTH)
        noisy = corrupt(Scene(noisy, [grey]), kind, strength, rng=rng)
    return noisy


def _strayed(mask: np.ndarray, rng: Generator) -> np.ndarray:
    inside, outside = (
        cv2.distanceTransform(each.astype(np.uint8), cv2.DIST_L2, 3) for each in (mask, ~mask)
    )
    depth = np.where(mask, inside - 0.5, 0.5 - outside)
    thickness = max(2 * float(inside[mask].mean()), 4)
    lengths = [thickness * _log_uniform(WAVE_LENGTHS, rng) for _ in range(2)]
    waves = sum(_waves(mask.shape, length, rng) for length in lengths)
    # Squaring leaves most of the outline nearly right, and a few stretches far off.
    field = waves * np.abs(waves) / 3 + rng.normal(0, 0.3)
    depth = (depth + thickness * _log_uniform(STRAYS, rng) * field).astype(np.float32)
    if rng.random() < ROUNDED_SHARE:
        depth = cv2.GaussianBlur(depth, (0, 0), thickness * _log_uniform(ROUNDINGS, rng))
    return depth > 0


def _blob(shape: tuple[int, ...], scale: float, rng: Generator) -> np.ndarray:
    radius = scale * rng.uniform(0.04, 0.25)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    distance = np.hypot(rows - rng.integers(shape[0]), columns - rng.integers(shape[1]))
    return distance < radius * (1 + 0.4 * _waves(shape, radius, rng))


def _waves(shape: tuple[int, ...], length: float, rng: Generator) -> np.ndarray:
    """Smooth noise, of a standard deviation near 1, that changes over `length` pixels."""
    grid = [math.ceil(side / max(length, 2)) + 1 for side in shape]
    values = rng.standard_normal(grid, np.float32)
    return cv2.resize(values, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _log_uniform(limits: tuple[float, float], rng: Generator) -> float:
    return math.exp(rng.uniform(*np.log(limits)))
