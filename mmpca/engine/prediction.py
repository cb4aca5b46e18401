"""What passes between the steps of a prediction, and its result. This is all NumPy."""

import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..datasets.images import Raster
from ..shape.labels import Size
from ..shape.scores import Scores, labels_of

NO_DATA = 255
# A tiled image's scores go to a temporary file if they are larger.
MAX_BYTES_IN_MEMORY = 2**26


class Prepared(NamedTuple):
    """An image of `size`, and its `input` to the network.

    One that is tiled at its own scale has no `input`, but gives its `rows` as they are needed.
    """

    size: Size
    input: np.ndarray | None
    rows: Callable[[slice], Raster] | None = None
    name: object = 'The image'
    valid: np.ndarray | None = None

    @property
    def input_size(self) -> Size:
        return self.size if self.input is None else (self.input.shape[0], self.input.shape[1])


class Detections(NamedTuple):
    """What an MMDet model found. `label_map` is 0, or 1 + an object's class."""

    label_map: np.ndarray
    instances: list[dict[str, Any]]
    num_classes: int

    def labels(self, size: Size) -> np.ndarray:
        return self.label_map

    def probabilities(self, size: Size) -> np.ndarray:
        """The surest object at a pixel gives its score to its class, and the rest to class 0."""
        from ..datasets.masks.regions import decode_mask

        scores = np.zeros(size, np.float32)
        for each in sorted(self.instances, key=lambda each: each['score']):
            scores[decode_mask(each['segmentation'], size)] = each['score']
        probabilities = np.zeros((self.num_classes, *size), np.float32)
        np.put_along_axis(probabilities, self.label_map[None].astype(np.intp), scores[None], 0)
        probabilities[0] = 1 - scores
        return probabilities

    def confidence(self, size: Size) -> np.ndarray:
        return self.probabilities(size).max(0)


class Inferred(NamedTuple):
    """For an image of `size`. A tiled one has its `labels` already, and may have no `scores`."""

    size: Size
    scores: Scores | Detections | None
    valid: np.ndarray | None = None
    labels: np.ndarray | None = None

    def probabilities(self, size: Any) -> Any:  # SHIM
        return self.scores.probabilities(size)


class Prediction:
    """What `Predictor.predict` returns.

    Attributes:
        labels: The class number of each pixel: uint8, (H, W), at the upright image's size. It is
            255 where the image has no data.
        valid: Where the image has data: (H, W), or None if that is everywhere.
        instances: For an instance model, each object's `class`, `score`, `bbox` and
            `segmentation`, the last two as in COCO. None for a semantic model.
    """

    def __init__(
        self,
        labels: np.ndarray,
        scores: Scores | Detections | None = None,
        valid: np.ndarray | None = None,
    ) -> None:
        self.labels, self.scores, self.valid = labels, scores, valid
        self.instances = scores.instances if isinstance(scores, Detections) else None

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """Float32, (K, H, W), summing to 1 at each pixel, or NaN where the image has no data."""
        return self._where_valid(self._kept_scores().probabilities(self.labels.shape))

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """About the highest of the `probabilities` at each pixel, and far cheaper: (H, W)."""
        return self._where_valid(self._kept_scores().confidence(self.labels.shape))

    def __repr__(self) -> str:
        return 'Prediction({1}×{0} pixels)'.format(*self.labels.shape)

    def _kept_scores(self) -> Scores | Detections:
        if self.scores is None:
            raise ValueError('This prediction was made with probabilities=False.')
        return self.scores

    def _where_valid(self, values: np.ndarray) -> np.ndarray:
        if self.valid is not None:
            values[..., ~self.valid] = np.nan
        return values


def gather(chunks: Iterable[Scores], input_size: Size, size: Size, keep_scores: bool) -> Inferred:
    """From the row chunks of a tiled image, of which only one is in memory at a time."""
    with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as file:
        last = None

        def passing() -> Iterator[Scores]:
            nonlocal last
            for last in chunks:
                if keep_scores:
                    file.write(np.ascontiguousarray(last.output.swapaxes(0, 1)).data)
                yield last

        labels = labels_of(passing(), input_size, size)
        if last is None or not keep_scores:
            return Inferred(size, None, labels=labels)
        is_on_disk = file.tell() > MAX_BYTES_IN_MEMORY
        file.seek(0)
        values = (
            np.memmap(file, np.float32, 'r') if is_on_disk else np.frombuffer(file.read(), 'f4')
        )
    output = values.reshape(-1, *last.output.shape[::2]).swapaxes(0, 1)
    return Inferred(size, Scores(np.asarray(output), input_size, last.decoder), labels=labels)


def prediction_of(inferred: Inferred) -> Prediction:
    size, scores, valid, labels = inferred
    if labels is None:
        assert scores is not None
        labels = scores.labels(size)
    if valid is not None:
        labels[~valid] = NO_DATA
    return Prediction(labels, scores, valid)
