"""Sharing a mask's foreground out among the whole shapes that its patches predict.

Each patch proposes the object that it lies on: a score, a box, and the coefficients of the object's
shape in that box. From the highest score down, a shape is kept if it covers foreground that no
earlier one does. Each foreground pixel then goes to the kept shape that is highest there.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..shape.scores import Scores
from ..utils.errors import InputError
from .found import Box, Objects

# An object's whole shape is its mask, stretched over a square of this side.
SHAPE_SIDE = 24
# A patch's outputs: the score's logit, four for the box, and then the shape's coefficients.
SCORE, BOX, SHAPE = 0, slice(1, 5), slice(5, None)
MAX_LOG_DISTANCE = 7
LEAST_SCORE = 0.05
# Two boxes of a higher IoU hold one object.
SAME_BOX = 0.4
# A shape is blurred, in its own pixels, so that it also reaches foreground just outside its box.
BLUR, MARGIN = 3, 8
# A shape's values are 0 to FULL. A pixel of the object's own class counts for FULL more.
FULL = 100


class Proposals(NamedTuple):
    """The objects that an image's patches propose, and what the model knows of all objects.

    Attributes:
        centres, boxes: The patches' (x, y), and the objects' corners, in pixels of the input.
        size: That input's.
        shapes: (1 + Q, SHAPE_SIDE²): the mean shape, and then the components.
        thresholds: The model's own `threshold`, `overlap` and `least_area`.
    """

    scores: np.ndarray
    centres: np.ndarray
    boxes: np.ndarray
    coefficients: np.ndarray
    size: tuple[int, int]
    shapes: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(cls, network: Scores, top: int = 0) -> 'Proposals':
        """From the output for an image, or for its rows from `top` on."""
        outputs, side, known = network.extra, network.decoder.cell, network.decoder.constants
        if np.shape(known.get('thresholds', ())) == (2,):  # an earlier file has no least area
            known = {**known, 'thresholds': np.append(known['thresholds'], 0)}
        expected = dict(shapes=(len(outputs) - SHAPE.start + 1, SHAPE_SIDE**2), thresholds=(3,))
        if {
            name: each.shape for name, each in known.items() if np.isfinite(each).all()
        } != expected:
            raise InputError("The model's description of objects is wrong: export it again.")
        rows, columns = np.nonzero(outputs[SCORE] > math.log(LEAST_SCORE / (1 - LEAST_SCORE)))
        own = outputs[:, rows, columns].T
        centres = (np.column_stack([columns, rows + top / side]).astype(np.float32) + 0.5) * side
        reach = (np.exp(own[:, BOX].clip(max=MAX_LOG_DISTANCE)) - 0.5) * side
        boxes = np.hstack([centres - reach[:, :2], centres + reach[:, 2:]])
        scores, size = 1 / (1 + np.exp(-own[:, SCORE])), (top + network.size[0], network.size[1])
        return cls(scores, centres, boxes, own[:, SHAPE].astype(np.float16), size, **known)

    @classmethod
    def joined(cls, chunks: Sequence['Proposals']) -> 'Proposals':
        """Those of an image's row chunks, from the top down."""
        columns = [np.concatenate([chunk[field] for chunk in chunks]) for field in range(4)]
        return cls._make([*columns, *chunks[-1][4:]])

    def separate(
        self,
        labels: np.ndarray,
        threshold: float | None = None,
        overlap: float | None = None,
        least_area: float | None = None,
    ) -> Objects:
        """The objects in `labels`, which may have any size, and have 0 as the background.

        Args:
            threshold: The least score of an object. That is its patch's score, times the share of
                its shape that lies on foreground of its class which no surer object covers.
            overlap: The largest share of its shape that may lie elsewhere.
            least_area: In pixels of the input. Smaller ones are mostly slivers at the image's edge.
        """
        threshold = self.thresholds[0] if threshold is None else threshold
        overlap = self.thresholds[1] if overlap is None else overlap
        least_area = self.thresholds[2] if least_area is None else least_area
        basis = _blurred(self.shapes)
        order = np.argsort(-self.scores, kind='stable')
        order = order[self.scores[order] >= threshold]
        zoom, last = np.divide(labels.shape, self.size)[::-1], np.subtract(labels.shape[::-1], 1)
        boxes = self.boxes[order] * np.tile(zoom, 2)
        points = np.stack([self.centres[order] * zoom, (boxes[:, :2] + boxes[:, 2:]) / 2], 1)
        ids, heights = np.zeros(labels.shape, np.int32), np.zeros(labels.shape, np.uint8)
        covered = np.zeros(labels.shape, bool)
        kept: list[tuple[int, float, list[float]]] = []
        # Flat places, as a list for each patch would keep Python's garbage collector busy.
        places, middles = (points.clip(0, last).astype(int) @ [1, labels.shape[1]]).T.tolist()
        is_covered = covered.ravel().data
        for rank, place in enumerate(places):
            # Most patches repeat an object that has been kept, which is quicker to see from these.
            if is_covered[place]:
                continue
            index, corners = order[rank], boxes[rank].tolist()
            if (other := ids.flat[middles[rank]]) and _iou(kept[other - 1][2], corners) > SAME_BOX:
                continue
            values = basis[0] + self.coefficients[index].astype(np.float32) @ basis[1:]
            box, shape = _pasted(values, corners, labels.shape)
            inside, below = shape > shape.max() // 2, labels[box]
            areas = cv2.calcHist([below], [0], inside.view(np.uint8), [256], [0, 256]).ravel()
            label = 1 + int(areas[1:].argmax())
            is_own, is_background = below == label, below == 0
            share = np.count_nonzero(inside & is_own & ~covered[box]) / max(areas.sum(), 1)
            score = share * self.scores[index]
            covered[box] |= inside & is_background
            if share <= 1 - overlap or score < threshold:
                continue
            kept.append((label, score, corners))
            covered[box] |= inside & is_own
            shape += (is_own & (shape > 0)).view(np.uint8) * np.uint8(FULL)
            np.copyto(ids[box], len(kept), where=(shape > heights[box]) & ~is_background)
            np.maximum(heights[box], shape, out=heights[box])
        classes, scores = (np.array([each[column] for each in kept]) for column in (0, 1))
        found = Objects(ids, classes.astype(np.uint8), scores.astype(np.float32))
        return found.at_least(round(least_area * zoom.prod()))


def _blurred(shapes: np.ndarray) -> np.ndarray:
    offsets = np.arange(-MARGIN, SHAPE_SIDE + MARGIN)[:, None] - np.arange(SHAPE_SIDE)
    blur = np.exp(-((offsets / BLUR) ** 2) / 2, dtype=np.float32) / (BLUR * math.sqrt(2 * math.pi))
    blurred = blur @ shapes.reshape(-1, SHAPE_SIDE, SHAPE_SIDE) @ blur.T
    return FULL * blurred.reshape(len(shapes), -1)


def _pasted(
    values: np.ndarray, corners: list[float], size: tuple[int, ...]
) -> tuple[Box, np.ndarray]:
    """The part of the image that a shape reaches, and its values there."""
    spans, matrix = [], np.zeros((2, 3))
    for axis, length in enumerate(size[::-1]):
        start, end = corners[axis], max(corners[axis + 2], corners[axis] + 1)
        step = (end - start) / SHAPE_SIDE
        first = min(max(0, math.floor(start - MARGIN * step)), length - 1)
        spans.append(slice(first, max(first + 1, min(length, math.ceil(end + MARGIN * step)))))
        matrix[axis, axis], matrix[axis, 2] = step, start - first + (0.5 - MARGIN) * step - 0.5
    shape = np.minimum(np.maximum(values, 0), FULL).astype(np.uint8)
    extent = [span.stop - span.start for span in spans]
    pasted = cv2.warpAffine(shape.reshape(SHAPE_SIDE + 2 * MARGIN, -1), matrix, extent)
    return (spans[1], spans[0]), pasted


def _iou(first: list[float], second: list[float]) -> float:
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return shared / max(areas - shared, 1)
