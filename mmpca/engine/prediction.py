"""What passes between the steps of a prediction, and its result. This is all NumPy."""

import functools
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import NamedTuple, TypedDict

import numpy as np

from ..datasets.images import Raster
from ..objects.found import Box, Objects, connected_objects, id_map
from ..objects.separation import Proposals
from ..shape.labels import Size
from ..shape.scores import Scores, labels_of
from ..utils.classes import foreground_labels, has_background
from ..utils.errors import InputError

NO_DATA = 255
# A tiled image's scores go to a temporary file if they are larger.
MAX_BYTES_IN_MEMORY = 2**26


class RunLengths(TypedDict):
    size: list[int]
    counts: str


Instance = TypedDict(
    'Instance', {'class': str, 'score': float, 'bbox': list[float], 'segmentation': RunLengths}
)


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
    """What an MMDet model found with a score of `least_score` or more. Its masks may overlap."""

    instances: list[Instance]
    classes: Sequence[str]
    least_score: float

    def objects(self, size: Size) -> Objects:
        """Where they overlap, the highest score wins, and then the lowest class."""
        scores = [each['score'] for each in self.instances]
        labels = [self.classes.index(each['class'], 1) for each in self.instances]
        order = sorted(range(len(scores)), key=lambda n: (scores[n], -labels[n]))
        ids = id_map([each['segmentation']['counts'] for each in self.instances], size, order)
        return Objects(ids, np.array(labels, np.uint8), np.array(scores, np.float32)).at_least(1)

    def probabilities(self, size: Size) -> np.ndarray:
        """The object at a pixel gives its score to its class, and the rest to class 0."""
        objects = self.objects(size)
        scores = np.insert(np.asarray(objects.scores), 0, 0)[objects.ids]
        probabilities = np.zeros((len(self.classes), *size), np.float32)
        np.put_along_axis(probabilities, objects.label_map()[None], scores[None], 0)
        probabilities[0] = 1 - scores
        return probabilities

    def confidence(self, size: Size) -> np.ndarray:
        return self.probabilities(size).max(0)

    def limited(self, threshold: float | None, min_area: int) -> 'Detections':
        import pycocotools.mask

        if threshold is not None and threshold < self.least_score:
            raise InputError(
                f'This MMDet model keeps no object with a score under {self.least_score:g}: in '
                'place of the threshold, lower the score_thr in its config.'
            )
        kept = [
            each
            for each in self.instances
            if each['score'] >= (threshold or 0)
            and pycocotools.mask.area(each['segmentation']) >= min_area
        ]
        return self._replace(instances=kept)


class Inferred(NamedTuple):
    """For an image of `size`. A tiled one has its `labels` already, and may have no `scores`."""

    size: Size
    scores: Scores | Detections | None
    valid: np.ndarray | None = None
    labels: np.ndarray | None = None
    proposals: Proposals | None = None


class Prediction:
    """What `Predictor.predict` returns.

    Attributes:
        labels: The class number of each pixel: uint8, (H, W), at the upright image's size. It is
            255 where the image has no data.
        valid: Where the image has data: (H, W), or None if that is everywhere.
    """

    def __init__(
        self,
        labels: np.ndarray,
        scores: Scores | Detections | None = None,
        valid: np.ndarray | None = None,
        classes: Sequence[str] = (),
        objects: Objects | None = None,
    ) -> None:
        self.labels, self.scores, self.valid = labels, scores, valid
        self._classes, self._objects = classes, objects

    @property
    def objects(self) -> Objects:
        """An instance model's, or else the connected parts of each class but the background."""
        if self._objects is None:
            self._objects = connected_objects(self.labels, foreground_labels(self._classes))
        return self._objects

    @property
    def object_ids(self) -> np.ndarray:
        """Int32, (H, W): 0, or the number of the object at that pixel. They count from 1."""
        return self.objects.ids

    @functools.cached_property
    def instances(self) -> list[Instance] | None:
        """For an instance model, each object's `class`, `score`, `bbox` and `segmentation`.

        The last two are as in COCO. None for a semantic model.
        """
        if isinstance(self.scores, Detections):
            return self.scores.instances
        if self._objects is None or self._objects.scores is None:
            return None
        masks = zip(self.whole_objects(), self.objects.run_lengths(), strict=True)
        return [
            {
                'class': self._classes[label],
                'score': score or 0,
                'bbox': [columns.start, rows.start, *mask.shape[::-1]],
                'segmentation': {'size': list(self.labels.shape), 'counts': counts},
            }
            for (label, score, (rows, columns), mask), counts in masks
        ]

    def whole_objects(self) -> Iterator[tuple[int, float | None, Box, np.ndarray]]:
        """Each one's class, score, box, and mask in that box, with any part that another hides."""
        layers: Iterable[Objects] = [self.objects]
        if isinstance(found := self.scores, Detections):
            size = self.labels.shape
            layers = (found._replace(instances=[each]).objects(size) for each in found.instances)
        for layer in layers:
            for index, (box, mask) in enumerate(layer.masks()):
                score = None if layer.scores is None else float(layer.scores[index])
                yield int(layer.labels[index]), score, box, mask

    def object_scores(self) -> np.ndarray:
        """An instance model's, or else the mean probability of each object's class."""
        objects, scores = self.objects, self._kept_scores()
        if objects.scores is not None or isinstance(scores, Detections):
            return np.asarray(objects.scores)
        # The place in the network's input of each row and column.
        down, across = (
            ((np.arange(side) + 0.5) * own / side).astype(int)
            for side, own in zip(self.labels.shape, scores.size, strict=True)
        )
        sums, top = np.zeros(len(objects.labels)), 0
        for chunk in scores.row_chunks():
            first, end = down.searchsorted([top, top + chunk.size[0]])
            rows, columns = np.nonzero(objects.ids[first:end])
            own = objects.ids[first + rows, columns] - 1
            places = objects.labels[own], down[first + rows] - top, across[columns]
            sums += np.bincount(own, chunk.probabilities(chunk.size)[places], len(sums))
            top += chunk.size[0]
        return sums / objects.areas()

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
        proposed: list[Proposals] = []

        def passing() -> Iterator[Scores]:
            nonlocal last
            for last in chunks:
                if keep_scores:
                    file.write(np.ascontiguousarray(last.output.swapaxes(0, 1)).data)
                if last.decoder.extra:
                    proposed.append(Proposals.of(last, proposed[-1].size[0] if proposed else 0))
                yield last

        labels = labels_of(passing(), input_size, size)
        proposals = Proposals.joined(proposed) if proposed else None
        if last is None or not keep_scores:
            return Inferred(size, None, None, labels, proposals)
        is_on_disk = file.tell() > MAX_BYTES_IN_MEMORY
        file.seek(0)
        values = (
            np.memmap(file, np.float32, 'r') if is_on_disk else np.frombuffer(file.read(), 'f4')
        )
    output = values.reshape(-1, *last.output.shape[::2]).swapaxes(0, 1)
    scores = Scores(np.asarray(output), input_size, last.decoder)
    return Inferred(size, scores, None, labels, proposals)


def check_limits(classes: Sequence[str], threshold: float | None, min_area: int) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f'The threshold is a number from 0 to 1, not {threshold!r}.')
    if threshold is not None and not has_background(classes):
        raise InputError(
            f'A threshold parts the foreground from the background, but class 0 of this model is '
            f'{classes[0]}: leave it out.'
        )
    if not (isinstance(min_area, Real) and min_area >= 0):
        raise InputError(f'min_area is a number of pixels, 0 or more, not {min_area!r}.')


def prediction_of(
    inferred: Inferred,
    classes: Sequence[str],
    threshold: float | None = None,
    min_area: int = 0,
) -> Prediction:
    size, scores, valid, _, proposals = inferred
    if isinstance(scores, Scores) and scores.decoder.extra:
        proposals = proposals or Proposals.of(scores)
    if isinstance(scores, Detections):
        scores = scores.limited(threshold, min_area)
        objects = scores.objects(size)
        if valid is not None:
            objects.ids[~valid] = 0
    elif proposals:
        objects = proposals.separate(_marked(_labels(inferred), valid, 0), threshold)
    else:
        labels = _marked(_labels(inferred, threshold), valid, NO_DATA)
        if min_area <= 1:
            return Prediction(labels, scores, valid, classes)
        objects = connected_objects(labels, foreground_labels(classes))
        if not has_background(classes):  # there is nothing for a dropped part to become
            return Prediction(labels, scores, valid, classes, objects.at_least(min_area))
    objects = objects.at_least(min_area)
    return Prediction(_marked(objects.label_map(), valid, NO_DATA), scores, valid, classes, objects)


def _labels(inferred: Inferred, threshold: float | None = None) -> np.ndarray:
    size, scores, _, labels, _ = inferred
    if threshold is None and labels is not None:
        return labels
    assert isinstance(scores, Scores)
    if threshold is None:
        return scores.labels(size)
    chunks = (_with_threshold(chunk, threshold) for chunk in scores.row_chunks())
    return labels_of(chunks, scores.size, size)


def _marked(labels: np.ndarray, valid: np.ndarray | None, no_data: int) -> np.ndarray:
    if valid is not None:
        labels[~valid] = no_data
    return labels


def _with_threshold(scores: Scores, threshold: float) -> Scores:
    """Logits in which class 0 wins wherever the others together are less probable than this."""
    odds = max(threshold, 1e-30) / max(1 - threshold, 1e-30)
    logits, margin = scores.planes().copy(), math.log(odds)
    if len(logits) == 1:
        return Scores(logits - margin, scores.size)
    best = logits[1:].max(0)
    logits[0] += margin - np.log(np.exp(logits[1:] - best).sum(0))
    return Scores(logits, scores.size)
