"""A network's output for one image, from which labels come without holding classes × pixels."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from .labels import FLOATS_AT_ONCE, Size, best_class, enlarged_labels
from .masks import resize
from .patches import grid_size

# Up to so many are decoded faster than they are ruled out.
FEW_CLASSES = 8


@dataclass(frozen=True, eq=False)
class Decoder:
    """What the channels of a network's output mean. By default, each is a logit for one pixel.

    Attributes:
        shapes: How many planes of logits there are. Two classes have one: their difference.
        components, offset: (Q, D) and (D,), which turn a shape's coefficients in a patch into the
            logits of its pixels. The output then has Q channels for each shape.
        weight, bias: (shapes·Q, C) and (shapes·Q,), if the output has C features instead, from
            which these give the coefficients. With many classes, that is far smaller.
        extra: How many more channels follow, for a head that also finds objects.
        constants: What such a head needs to read them.
    """

    shapes: int
    components: np.ndarray | None = None
    offset: np.ndarray | None = None
    weight: np.ndarray | None = None
    bias: np.ndarray | None = None
    extra: int = 0
    constants: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def cell(self) -> int:
        """The side of the square of pixels that one place of the output stands for."""
        return 1 if self.components is None else math.isqrt(self.components.shape[1])

    @property
    def channels(self) -> int:
        if self.weight is not None:
            return self.weight.shape[1] + self.extra
        return self.shapes * (1 if self.components is None else len(self.components)) + self.extra

    def check(self) -> None:
        """For arrays from a file: decoding one patch raises a `ValueError` unless they all fit."""
        Scores(np.zeros((self.channels, 1, 1), np.float32), (1, 1), self).labels((1, 1))


class Scores:
    """The `output` (C, h, w) of a network, for an input of `size` at its top left corner.

    Each method that takes a size first resizes the logits to it, as `resize` does.
    """

    def __init__(self, output: np.ndarray, size: Size, decoder: Decoder | None = None) -> None:
        self.decoder = decoder or Decoder(len(output))
        rows, columns = grid_size(size, self.decoder.cell)
        self.output, self.size = output[:, :rows, :columns], (size[0], size[1])

    def labels(self, size: Size) -> np.ndarray:
        """The best class at each pixel: uint8 for up to 256 classes."""
        if tuple(size) == self.size:
            return np.concatenate([each._own_labels() for each in self.row_chunks()])
        if self.decoder.shapes > 1 and not _shrinks(self.size, size):
            return enlarged_labels((each.planes() for each in self.row_chunks()), self.size, size)
        planes = self._resized_planes(size)
        best = next(planes)
        if self.decoder.shapes == 1:
            return best_class(best[None])
        labels = np.zeros(size, np.min_scalar_type(self.decoder.shapes - 1))
        for label, plane in enumerate(planes, 1):
            np.putmask(labels, plane > best, label)
            best = np.maximum(best, plane)
        return labels

    def logits(self, size: Size) -> np.ndarray:
        """(K, H, W), with a plane for each class."""
        logits = np.empty((max(2, self.decoder.shapes), *size), np.float32)
        for label, plane in enumerate(self._resized_planes(size)):
            logits[label] = plane
        if self.decoder.shapes == 1:
            logits[1] = logits[0] / 2
            logits[0] = -logits[1]
        return logits

    def probabilities(self, size: Size) -> np.ndarray:
        """(K, H, W), summing to 1 at each pixel."""
        values = self.logits(size)
        values -= values.max(0)
        np.exp(values, out=values)
        values /= values.sum(0)
        return values

    def confidence(self, size: Size) -> np.ndarray:
        """The highest probability at each pixel. This one map is resized, and not the logits."""
        highest = [each.probabilities(each.size).max(0) for each in self.row_chunks()]
        return resize(np.concatenate(highest), size)

    @property
    def extra(self) -> np.ndarray:
        return self.output[len(self.output) - self.decoder.extra :]

    def coefficients(self, shapes: slice = slice(None)) -> np.ndarray:
        """(shapes, Q, h, w). Without components, each logit counts as one coefficient."""
        decoder, (_, rows, columns) = self.decoder, self.output.shape
        values = self.output[: len(self.output) - decoder.extra]
        if decoder.weight is None or decoder.bias is None:
            return values.reshape(decoder.shapes, -1, rows, columns)[shapes]
        weight = decoder.weight.reshape(decoder.shapes, -1, len(values))[shapes]
        found = weight.reshape(-1, len(values)) @ values.reshape(len(values), -1)
        found += decoder.bias.reshape(decoder.shapes, -1)[shapes].reshape(-1, 1)
        return found.reshape(len(weight), -1, rows, columns)

    def planes(self, shapes: slice = slice(None)) -> np.ndarray:
        """The logits (shapes, H, W), at the input's own size."""
        return self._as_pixels(self._patch_logits(self.coefficients(shapes)))

    def row_chunks(self) -> Iterator['Scores']:
        """A few rows of patches at a time, so that their logits fit the cache."""
        cell, (height, width) = self.decoder.cell, self.size
        rows = max(1, FLOATS_AT_ONCE // (self.decoder.shapes * width * cell))
        for top in range(0, self.output.shape[1], rows):
            size = min(rows * cell, height - top * cell), width
            yield Scores(self.output[:, top : top + rows], size, self.decoder)

    def _own_labels(self) -> np.ndarray:
        coefficients, components = self.coefficients(), self.decoder.components
        if components is None or len(coefficients) <= FEW_CLASSES:
            return self._as_pixels(best_class(self._patch_logits(coefficients))[None])[0]
        classes = _possible_classes(coefficients, components)
        # One plane alone would stand for two classes.
        classes = np.resize(classes, max(2, len(classes)))
        best = classes.take(best_class(self._patch_logits(coefficients[classes])))
        return self._as_pixels(best[None])[0]

    def _resized_planes(self, size: Size) -> Iterator[np.ndarray]:
        for shape in range(self.decoder.shapes):
            [plane] = self.planes(slice(shape, shape + 1))
            yield plane if tuple(size) == self.size else resize(plane, size)

    def _patch_logits(self, coefficients: np.ndarray) -> np.ndarray:
        """(shapes, h, w, D)."""
        if self.decoder.components is None:
            return coefficients[:, 0, :, :, None]
        count, _, rows, columns = coefficients.shape
        by_patch = coefficients.reshape(count, -1, rows * columns).swapaxes(1, 2)
        logits = (by_patch @ self.decoder.components).reshape(count, rows, -1)
        logits += np.tile(self.decoder.offset, columns)  # type: ignore[arg-type]
        return logits.reshape(count, rows, columns, -1)

    def _as_pixels(self, patches: np.ndarray) -> np.ndarray:
        """(n, h, w, D) to (n, H, W)."""
        count, rows, _, _ = patches.shape
        if (cell := self.decoder.cell) == 1:
            return patches[..., 0]
        # NumPy moves a patch's row as one item several times faster than value by value.
        patch_rows = patches.view(f'V{cell * patches.itemsize}').swapaxes(2, 3).copy()
        pixels = patch_rows.view(patches.dtype).reshape(count, rows * cell, -1)
        return pixels[:, : self.size[0], : self.size[1]]


def joined(chunks: Iterable[Scores]) -> Scores:
    """One image's row chunks, from the top down, as one."""
    parts = list(chunks)
    size = sum(each.size[0] for each in parts), parts[0].size[1]
    return Scores(np.concatenate([each.output for each in parts], 1), size, parts[0].decoder)


def labels_of(chunks: Iterable[Scores], old: Size, new: Size) -> np.ndarray:
    """`joined(chunks).labels(new)` for up to 256 classes, holding one chunk at a time if it can."""
    if _shrinks(old, new):
        return joined(chunks).labels(new)
    if new != old:
        return enlarged_labels((p.planes() for c in chunks for p in c.row_chunks()), old, new)
    labels, top = np.empty(new, np.uint8), 0
    for chunk in chunks:
        labels[top : top + chunk.size[0]] = chunk.labels(chunk.size)
        top += chunk.size[0]
    return labels


def _possible_classes(coefficients: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Those that may be the best at some pixel. A patch's logits stay near their mean."""
    by_patch, means = coefficients.reshape(*coefficients.shape[:2], -1), components.mean(1)
    mean = means @ by_patch
    reach = np.abs(components - means[:, None]).max(1) @ np.abs(by_patch)
    is_possible = ~(mean + reach < (mean - reach).max(0)).all(1)
    return np.flatnonzero(is_possible).astype(np.min_scalar_type(len(coefficients) - 1))


def _shrinks(old: Size, new: Size) -> bool:
    return new[0] * new[1] < old[0] * old[1]
