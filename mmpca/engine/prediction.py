"""What passes between the steps of a prediction, and its result."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np


class Prepared(NamedTuple):
    """An image of `size`: its `input` to the network, or if it takes many windows its `pixels`."""

    size: tuple[int, ...]
    input: Any
    pixels: Any
    name: object


class TiledScores:
    """Keeps only the labels of `bands()`. For the probabilities, it runs the network again."""

    def __init__(self, bands: Callable[[], Iterator[Any]], size: tuple[int, ...]) -> None:
        self._bands, self._labels = bands, np.empty(size, np.uint8)
        top = 0
        for band in bands():
            self._labels[top : top + band.size[0]] = band.labels(band.size)
            top += band.size[0]

    def labels(self, size: tuple[int, ...], by_area: bool) -> np.ndarray:
        return self._labels

    def probabilities(self, size: tuple[int, ...]) -> np.ndarray:
        return np.concatenate([band.probabilities(band.size) for band in self._bands()], axis=1)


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
