"""One setting for all noises: at a strength s, the noisy mask has an IoU of roughly 1 − s."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from ..shape.alignment import warp_mask
from ..utils.errors import InputError
from . import kinds


@dataclass(frozen=True)
class Scene:
    """A clean mask, with the other inputs that some noises need.

    Attributes:
        mask: Booleans of (H, W).
        photos: Any images, for real-image and occlusion noise.
        probabilities: Results of `foreground_probability` for this mask, scaled to uint8, for
            thresholded-probability noise.
        predictions: Networks' predictions for the mask's image, at its size, for detection noise.
    """

    mask: np.ndarray
    photos: Sequence[np.ndarray] = ()
    probabilities: Sequence[np.ndarray] = ()
    predictions: Sequence[np.ndarray] = ()

    def allows(self, noise: str) -> bool:
        """Whether the scene has the inputs that this noise needs."""
        needs = dict(
            real_image=self.photos,
            occlusion=self.photos,
            thresholded_probability=self.probabilities,
            detection=self.predictions,
        )
        return noise not in needs or len(needs[noise]) > 0

    def warped(self, matrix: np.ndarray, size: tuple[int, int]) -> 'Scene':
        """A copy with a 2×3 affine matrix applied, whose masks have a `size` of (height, width)."""
        return replace(
            self,
            mask=warp_mask(self.mask, matrix, size),
            probabilities=[cv2.warpAffine(each, matrix, size[::-1]) for each in self.probabilities],
            predictions=[warp_mask(each, matrix, size) for each in self.predictions],
        )


def corrupt(scene: Scene, noise: str, strength: float, *, rng: Generator) -> np.ndarray:
    """Apply a noise, with its parameters derived from one strength.

    Args:
        scene: The clean mask, with any inputs that the noise needs.
        noise: A key of `NOISES`.
        strength: At least 0 and less than 1. The result has an IoU of roughly 1 − `strength`.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> from mmpca.shape import iou
        >>> scene = Scene(np.pad(np.ones((50, 50), bool), 25))
        >>> noisy = corrupt(scene, 'salt_and_pepper', 0.3, rng=np.random.default_rng(0))
        >>> round(iou(noisy, scene.mask), 1)
        0.7
    """
    if noise not in NOISES or not 0 <= strength < 1:
        raise InputError(
            f'Give one of {", ".join(NOISES)} and a strength from 0 to under 1, not {noise!r} and '
            f'{strength}.'
        )
    if not scene.allows(noise):
        raise InputError(f'This scene lacks the photos or predictions that {noise} noise needs.')
    return NOISES[noise](scene, strength, rng)


def _salt_and_pepper(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    area = scene.mask.mean()
    p = area * strength / (area + (1 - strength) * (1 - area))
    return kinds.salt_and_pepper(scene.mask, p, rng=rng)


def _circle(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    # Relative to the root of the object's area. Small discs alone could only fray the outline.
    radius = (0.04 + 0.35 * strength) * rng.uniform(0.7, 1.3)
    count = math.ceil(strength * (1 + 2 * strength) / (math.pi * radius**2 / 2))
    return kinds.circle(scene.mask, count, radius * math.sqrt(scene.mask.sum()), rng=rng)


def _real_image(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    area = int(np.count_nonzero(scene.mask))
    share = area * strength / (1 - strength) / max(scene.mask.size - area, 1)
    return kinds.real_image(scene.mask, _one_of(scene.photos, rng), min(share, 1), rng=rng)


def _occlusion(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    return kinds.occlusion(scene.mask, _one_of(scene.photos, rng), strength, rng=rng)


def _thresholded_probability(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    """A higher strength moves the threshold further from 0.5, in a random direction."""
    threshold = 1 / (1 + math.exp(6 * strength * rng.choice((-1, 1))))
    return _one_of(scene.probabilities, rng) > int(255 * threshold)


def _detection(scene: Scene, strength: float, rng: Generator) -> np.ndarray:
    """The strength has no effect, because the predictions are given."""
    return kinds.detection(scene.mask, scene.predictions, rng=rng)


def _one_of(arrays: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    return arrays[int(rng.integers(len(arrays)))]


NOISES: dict[str, Callable[[Scene, float, Generator], np.ndarray]] = {
    'salt_and_pepper': _salt_and_pepper,
    'circle': _circle,
    'real_image': _real_image,
    'occlusion': _occlusion,
    'thresholded_probability': _thresholded_probability,
    'detection': _detection,
}
