"""What a model found in one image."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


class Prediction:
    """What `Predictor.predict` returns.

    Attributes:
        labels: The class number of each pixel: uint8, (H, W), at the upright image's size.
        instances: For an instance model, each object's `class`, `score`, `bbox` and
            `segmentation`, the last two as in COCO. None for a semantic model.
    """

    def __init__(
        self,
        labels: np.ndarray,
        probabilities: Callable[[], np.ndarray],
        instances: list[dict[str, Any]] | None = None,
    ) -> None:
        self.labels, self.instances, self._probabilities = labels, instances, probabilities

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """Float32, (K, H, W), summing to 1 at each pixel. They are computed at the first use."""
        return self._probabilities()

    def __repr__(self) -> str:
        return 'Prediction({1}×{0} pixels)'.format(*self.labels.shape)
