"""What the one-pass model learns of each object."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import scipy.ndimage

from .separation import SHAPE_SIDE


class ObjectTargets(NamedTuple):
    """Of an image with n objects.

    Attributes:
        ids: (H, W): 0, or an object's number from 1 to n.
        depth: (H, W): a pixel's distance from its object's outline, as a share of the greatest.
        boxes: (n, 4): left, top, right and bottom.
        shapes: (n, SHAPE_SIDE²), from 0 to 1.
        areas: (n,), in pixels.
    """

    ids: np.ndarray
    depth: np.ndarray
    boxes: np.ndarray
    shapes: np.ndarray
    areas: np.ndarray

    @classmethod
    def of_batch(cls, images: Sequence['ObjectTargets'], size: Sequence[int]) -> 'ObjectTargets':
        """With the maps padded to `size` and stacked, and the objects numbered on."""
        ids, depth = (np.zeros((len(images), *size), kind) for kind in (np.int32, np.float32))
        earlier = 0
        for index, image in enumerate(images):
            place = index, slice(image.ids.shape[0]), slice(image.ids.shape[1])
            ids[place], depth[place] = (image.ids + earlier) * (image.ids > 0), image.depth
            earlier += len(image.areas)
        return cls(ids, depth, *map(np.concatenate, list(zip(*images, strict=True))[2:]))


def object_targets(ids: np.ndarray) -> ObjectTargets:
    """From an id map with any numbers."""
    numbered, depth = np.zeros(ids.shape, np.int32), np.zeros(ids.shape, np.float32)
    boxes, shapes = [], []
    for number, box in enumerate(scipy.ndimage.find_objects(ids), start=1):
        if box is None:
            continue
        mask = ids[box] == number
        framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        distance = cv2.distanceTransform(framed, cv2.DIST_L2, 3)[1:-1, 1:-1]
        depth[box] += distance / distance.max()
        boxes.append([box[1].start, box[0].start, box[1].stop, box[0].stop])
        shapes.append(stretched_shape(mask))
        numbered[box][mask] = len(boxes)
    return ObjectTargets(
        numbered,
        depth,
        np.array(boxes, np.float32).reshape(-1, 4),
        np.array(shapes, np.float32).reshape(-1, SHAPE_SIDE**2),
        np.bincount(numbered.ravel())[1:].astype(np.float32),
    )


def stretched_shape(mask: np.ndarray) -> np.ndarray:
    """A mask that is cut to its box, as a row of SHAPE_SIDE² values."""
    how = cv2.INTER_AREA if min(mask.shape) > SHAPE_SIDE else cv2.INTER_LINEAR
    return cv2.resize(mask.astype(np.float32), (SHAPE_SIDE, SHAPE_SIDE), interpolation=how).ravel()
