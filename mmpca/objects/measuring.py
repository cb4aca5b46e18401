"""The size, place and outline of an object."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .found import Box


class Geometry(NamedTuple):
    """In pixels. The centre of the top left pixel is (0, 0).

    Attributes:
        upright, level: How many of its pixels' edges, running each way, lie on its outline.
        corners: How often the outline turns.
    """

    area: int
    x: float
    y: float
    upright: int
    level: int
    corners: int

    @classmethod
    def of(cls, box: Box, mask: np.ndarray) -> 'Geometry':
        pixels = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        moments = cv2.moments(pixels)
        steps = np.diff(pixels.view(np.int8), axis=1)
        return cls(
            area=round(moments['m00']),
            x=box[1].start - 1 + moments['m10'] / moments['m00'],
            y=box[0].start - 1 + moments['m01'] / moments['m00'],
            upright=int(np.count_nonzero(steps)),
            level=int(np.count_nonzero(np.diff(pixels, axis=0))),
            corners=int(np.abs(np.diff(steps, axis=0)).sum()),
        )

    def perimeter(self, height: float = 1, width: float = 1) -> float:
        """For pixels of this size: through the middles of the outer edges, and round any holes."""
        cut_corner = (height + width - math.hypot(height, width)) / 2
        return self.upright * height + self.level * width - self.corners * cut_corner
