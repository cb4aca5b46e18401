"""The objects that were found in an image."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

Box = tuple[slice, slice]


class Objects(NamedTuple):
    """n objects, each with at least one pixel.

    Attributes:
        ids: (H, W), int32: 0, or an object's number from 1 to n.
        labels: (n,), uint8: their classes.
        scores: (n,), from 0 to 1. None for the connected parts of a semantic mask.
    """

    ids: np.ndarray
    labels: np.ndarray
    scores: np.ndarray | None = None

    def masks(self) -> Iterator[tuple[Box, np.ndarray]]:
        """Each object's rows and columns, and its mask within them."""
        from scipy.ndimage import find_objects  # slow to import, and plain masks do not need it

        for number, box in enumerate(find_objects(self.ids), start=1):
            yield box, self.ids[box] == number

    def areas(self) -> np.ndarray:
        return np.bincount(self.ids[self.ids > 0], minlength=len(self.labels) + 1)[1:]

    def at_least(self, min_area: int) -> 'Objects':
        """Those with this many pixels, and never none, numbered anew."""
        kept = self.areas() >= max(min_area, 1)
        if kept.all():
            return self
        numbers = np.concatenate([[0], kept.cumsum() * kept]).astype(np.int32)
        scores = None if self.scores is None else self.scores[kept]
        return Objects(numbers[self.ids], self.labels[kept], scores)

    def label_map(self) -> np.ndarray:
        """The class of the object at each pixel, or else 0."""
        return np.insert(self.labels, 0, 0)[self.ids]

    def run_lengths(self) -> list[str]:
        """Each mask as COCO's packed `counts`, from one pass over the image."""
        import pycocotools.mask

        flat = self.ids.ravel('F')
        starts = np.flatnonzero(np.diff(flat, prepend=-1))
        runs = np.column_stack([starts, np.append(starts[1:], flat.size)])
        order = flat[starts].argsort(kind='stable')
        ends = np.bincount(flat[starts], minlength=len(self.labels) + 1).cumsum()
        packed, size = [], self.ids.shape
        for own in np.split(runs[order], ends[:-1])[1:]:
            lengths = np.diff(own.ravel(), prepend=0, append=flat.size).tolist()
            plain = dict(size=size, counts=lengths if lengths[-1] else lengths[:-1])
            packed.append(pycocotools.mask.frPyObjects(plain, *size)['counts'].decode())
        return packed


def connected_objects(labels: np.ndarray, wanted: Container[int]) -> Objects:
    """The connected parts of each wanted class. Pixels that touch at a corner are connected."""
    ids = np.zeros(labels.shape, np.int32)
    classes: list[int] = []
    for label in np.flatnonzero(cv2.calcHist([labels], [0], None, [256], [0, 256])).tolist():
        if label in wanted:
            mask = labels == label
            count, parts = cv2.connectedComponents(mask.view(np.uint8))
            np.add(parts, len(classes), out=ids, where=mask)
            classes += [label] * (count - 1)
    return Objects(ids, np.array(classes, np.uint8))


def id_map(masks: Sequence[str], size: Sequence[int], order: Sequence[int] = ()) -> np.ndarray:
    """From packed `counts`, numbered from 1. They are painted in `order`, or else largest first.

    The time follows the masks' areas, where pycocotools would fill the whole image for each.
    """
    ids, runs = np.zeros(size[0] * size[1], np.int32), list(map(_unpacked, masks))
    for index in order or np.argsort([-each[1::2].sum() for each in runs], kind='stable'):
        lengths, ends = runs[index][1::2], runs[index].cumsum()[1::2]
        ids[np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())] = index + 1
    return np.ascontiguousarray(ids.reshape(size[1], size[0]).T)


def _unpacked(counts: str) -> np.ndarray:
    """A character has five bits of a signed number, and one that says whether more follow."""
    codes = np.frombuffer(counts.encode(), np.uint8).astype(np.int64) - ord('0')
    is_last = codes < 32
    starts = np.flatnonzero(np.insert(is_last[:-1], 0, True))
    places = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    digits = codes % 32 - 32 * (is_last & (codes >= 16))
    lengths = np.add.reduceat(digits << 5 * places, starts)
    for first in (1, 2):  # from the fourth on, each is the change from the one before the last
        lengths[first::2] = lengths[first::2].cumsum()
    return lengths
