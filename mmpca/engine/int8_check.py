"""How much IoU a quantised network loses against the exact one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..shape.scores import Decoder, Scores
from ..utils.classes import foreground_labels
from ..utils.errors import InputError
from .onnx_backend import Network

# Few images are checked, so so many standard errors are added: a one-sided 95% limit.
MARGIN = 1.645


class Example(NamedTuple):
    """An input (h, w, C) of the network, and its true labels (h, w) if they are known."""

    image: np.ndarray
    labels: np.ndarray | None = None


class LossOfIoU:
    """Every class counts alike, however few its pixels.

    Where an image has no labels, the exact network's probabilities stand in for them.
    """

    def __init__(
        self, exact: Network, examples: Sequence[Example], decoder: Decoder, classes: Sequence[str]
    ) -> None:
        self.examples, self.decoder, self.classes = examples, decoder, classes
        self.expected = [self._scores(exact, each.image) for each in examples]
        self.before = self._areas(self.expected)
        if not (self.before[..., 0] >= 1).any():
            raise InputError('The images for --int8 show only background: give some with objects.')

    def of(self, network: Network) -> float:
        """An upper limit, for the worse of `ClassIoU` and the mean IoU over images."""
        after = self._areas([self._scores(network, each.image) for each in self.examples])
        loss, count = _ious(self.before) - _ious(after), len(after)
        # The jackknife: how much the loss changes as each image is left out.
        others = [
            _ious(np.delete(self.before, left_out, 0)) - _ious(np.delete(after, left_out, 0))
            for left_out in range(count)
        ]
        return float(np.max(loss + MARGIN * np.sqrt(count - 1) * np.std(others, 0)))

    def _scores(self, network: Network, image: np.ndarray) -> Scores:
        return Scores(network(image[None].astype(np.float32))[0], image.shape[:2], self.decoder)

    def _areas(self, found: Sequence[Scores]) -> np.ndarray:
        """(images, foreground classes, 3): the true area, the overlap and the union."""
        count, areas = len(self.classes), []
        for (_, labels), expected, scores in zip(self.examples, self.expected, found, strict=True):
            if labels is None:
                truth = expected.probabilities(expected.size).reshape(count, -1)
            else:
                truth = labels.ravel() == np.arange(count)[:, None]
            predicted = scores.labels(scores.size).ravel()
            overlap = np.bincount(predicted, truth[predicted, np.arange(predicted.size)], count)
            true, counted = truth.sum(1), np.bincount(predicted, truth.sum(0), count)
            areas.append(np.stack([true, overlap, true + counted - overlap], 1))
        return np.array(areas)[:, foreground_labels(self.classes)]


def _ious(areas: np.ndarray) -> np.ndarray:
    """Of the classes that are there: with all images pooled, and image by image."""
    means = []
    for true, overlap, union in areas.sum(0).T, areas.T:
        is_there = true >= 1
        means.append((overlap[is_there] / union[is_there]).sum() / max(is_there.sum(), 1))
    return np.array(means)
