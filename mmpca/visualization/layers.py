"""What the viewer lays over an image: classes, errors, confidence and changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..datasets.masks.coding import IGNORE
from ..utils.classes import foreground_labels, has_background
from ..utils.palette import full_palette


class Entry(NamedTuple):
    """A value of a layer. With no RGB colour, it is not drawn."""

    name: str
    colour: tuple[int, ...] | None = None


IGNORED = Entry('ignored', (224, 224, 192))
# The colours of errors and of changes stay apart under colour blindness.
BLUE, ORANGE, YELLOW = (0, 158, 255), (255, 94, 0), (255, 228, 66)
PINK = (255, 130, 235)
NONE, MISSED, EXTRA, WRONG_CLASS = range(4)
ERRORS = {
    NONE: Entry('none'),
    MISSED: Entry('missed', BLUE),
    EXTRA: Entry('extra', ORANGE),
    WRONG_CLASS: Entry('wrong class', YELLOW),
}
OUTLINES = (
    Entry('no outline'),
    Entry('true outline', BLUE),
    Entry('found outline', ORANGE),
    Entry('both', (255, 255, 255)),
)
# Later ones are drawn on top.
OBJECT_ERRORS = (
    Entry('none'),
    Entry('extra', ORANGE),
    Entry('missed', BLUE),
    Entry('split', PINK),
    Entry('merged', YELLOW),
)
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
CONFIDENCE_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9)
CONFIDENCES = (
    Entry('under 50%', (255, 255, 200)),
    Entry('50–60%', (255, 210, 70)),
    Entry('60–70%', (250, 135, 40)),
    Entry('70–80%', (205, 65, 100)),
    Entry('80–90%', (115, 45, 160)),
    Entry('over 90%'),
)


@dataclass(frozen=True)
class Layer:
    """A uint8 value for each pixel, and what the values mean. A smooth layer may lose detail."""

    name: str
    values: np.ndarray
    key: Mapping[int, Entry]
    is_smooth: bool = False

    @cached_property
    def counts(self) -> np.ndarray:
        return cv2.calcHist([self.values], [0], None, [256], [0, 256]).ravel()

    @cached_property
    def is_drawn(self) -> np.ndarray:
        return np.array([self.key.get(value, Entry('')).colour is not None for value in range(256)])

    @property
    def shown(self) -> list[Entry]:
        """The entries that are drawn somewhere."""
        return [each for value, each in self.key.items() if each.colour and self.counts[value]]

    @cached_property
    def ranks(self) -> np.ndarray:
        """Where pixels merge, the value of the highest rank stays: the rarest one that is drawn."""
        return np.lexsort((-self.counts, self.is_drawn)).argsort().astype(np.uint8)

    def reduced(self, step: int, box: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        """One value for each `step` pixels each way. Unlike resizing, it loses no thin line."""
        ranked = cv2.LUT(self.values[box], self.ranks)
        highest = cv2.dilate(ranked, np.ones((step, step), np.uint8), anchor=(0, 0))
        return self.ranks.argsort().astype(np.uint8)[np.asarray(highest, np.uint8)[::step, ::step]]


class ObjectMaps(NamedTuple):
    """The ids of the true and of the found objects, and the `errors` of their `Matches`."""

    true: np.ndarray
    found: np.ndarray
    errors: Mapping[str, Sequence[int]]

    def layers(self, size: tuple[int, ...]) -> list[Layer]:
        true, found = (_resized(ids, size) for ids in (self.true, self.found))
        kinds = np.zeros(size, np.uint8)
        for value, (kind, _) in enumerate(OBJECT_ERRORS[1:], start=1):
            ids = found if kind == 'extra' else true
            is_wrong = np.isin(ids - 1, self.errors[kind])
            # A gap shows where a merge should have been cut, and where a split was.
            parts = np.where(is_wrong, found if kind == 'split' else ids, 0)
            kinds[is_wrong & ((parts == 0) | (cv2.dilate(parts, CROSS) == parts))] = value
        outlines = _outlines(true) + np.uint8(2) * _outlines(found)
        return [
            Layer('Object errors', kinds, dict(enumerate(OBJECT_ERRORS))),
            Layer('Outlines', outlines, dict(enumerate(OUTLINES))),
        ]


@dataclass(frozen=True)
class Legend:
    """The classes' names, their colours as far as they are known, and the label to ignore."""

    classes: Sequence[str]
    palette: Sequence[Sequence[int]] | np.ndarray = ()
    ignore_index: int = IGNORE

    @property
    def colours(self) -> list[list[int]]:
        return full_palette(len(self.classes), list(self.palette)).tolist()

    @property
    def error_kinds(self) -> np.ndarray:
        """By the true label and the predicted one."""
        kinds = np.full((256, 256), WRONG_CLASS, np.uint8)
        if has_background(self.classes):
            kinds[:, 0], kinds[0] = MISSED, EXTRA
        np.fill_diagonal(kinds, NONE)
        kinds[self.ignore_index] = kinds[:, IGNORE] = NONE
        return kinds

    def class_layer(self, name: str, labels: np.ndarray) -> Layer:
        colours, drawn = self.colours, foreground_labels(self.classes)
        key = {
            label: Entry(each, tuple(colours[label]) if label in drawn else None)
            for label, each in enumerate(self.classes)
        }
        return Layer(name, labels, key | {self.ignore_index: IGNORED})

    def layers(
        self,
        truth: np.ndarray | None,
        predicted: np.ndarray,
        confidence: np.ndarray | None,
        objects: ObjectMaps | None = None,
    ) -> list[Layer]:
        """Those of one prediction. The confidence, from 0 to 1, and `objects` may have any size."""
        layers = [self.class_layer('Prediction', predicted)]
        if truth is not None:
            errors = Layer('Errors', self.error_kinds[truth, predicted], ERRORS)
            layers = [self.class_layer('Annotation', truth), *layers, errors]
        if objects:
            layers += objects.layers(predicted.shape)
        if confidence is not None:
            resized, levels = (
                cv2.resize(confidence, predicted.shape[::-1]),
                np.zeros_like(predicted),
            )
            for edge in CONFIDENCE_EDGES:
                levels += ~(resized < edge)  # it is NaN where the image has no data
            layers.append(Layer('Confidence', levels, dict(enumerate(CONFIDENCES)), True))
        return layers

    def change_layers(
        self, truth: np.ndarray, predictions: Mapping[str, np.ndarray]
    ) -> list[Layer]:
        """Those of two models' predictions, by the models' names."""
        was_wrong, is_wrong = (self.error_kinds[truth, each] > 0 for each in predictions.values())
        first, second = predictions
        key = (
            Entry('both right'),
            Entry(f'only {second} right', BLUE),
            Entry(f'only {first} right', ORANGE),
            Entry('both wrong'),
        )
        return [
            self.class_layer('Annotation', truth),
            *(self.class_layer(name, labels) for name, labels in predictions.items()),
            Layer('Changes', was_wrong + np.uint8(2) * is_wrong, dict(enumerate(key))),
        ]


def _resized(ids: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """As floats, since OpenCV does not filter 32-bit integers."""
    return cv2.resize(ids.astype(np.float32), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _outlines(ids: np.ndarray) -> np.ndarray:
    """The pixels of objects that lie beside the background or another object."""
    return (ids > 0) & (cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, CROSS) > 0)
