"""The six kinds of mask noise from Long and Barbu. They take plain arrays, and need no OpenMMLab.

Each takes an (H, W) mask of booleans or of 0 and 1, and returns a new boolean mask of that size.
"""

from .by_strength import NOISES, Scene, corrupt
from .kinds import (
    circle,
    detection,
    foreground_probability,
    occlusion,
    real_image,
    salt_and_pepper,
    thresholded_probability,
)

__all__ = [
    'NOISES',
    'Scene',
    'circle',
    'corrupt',
    'detection',
    'foreground_probability',
    'occlusion',
    'real_image',
    'salt_and_pepper',
    'thresholded_probability',
]
