"""A mask's outlines as polygons. A hole is joined to its object by a cut of no width."""

from collections.abc import Iterator

import cv2
import numpy as np


def polygons_of(mask: np.ndarray) -> Iterator[np.ndarray]:
    """The (x, y) points of each connected part of a boolean mask, at the corners of its pixels."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    pixels = mask[top : top + height, left : left + width].view(np.uint8)
    if not pixels.size:
        return
    pixels = pixels.repeat(2, 0).repeat(2, 1)  # so that each outermost pixel touches one corner
    contours, tree = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(each[:, 0] + 1) // 2 for each in contours]
    holes: dict[int, list[np.ndarray]] = {}
    for ring, parent in zip(rings, tree[0, :, 3].tolist(), strict=True):
        holes.setdefault(parent, []).append(ring)
    for index in np.flatnonzero(tree[0, :, 3] < 0).tolist():
        points = _with_holes(rings[index], holes.get(index, []))
        points = points[(points != np.roll(points, 1, 0)).any(1)]
        yield points + np.array([left, top])


def _with_holes(ring: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    """Each cut runs straight up from a hole's top to the next outline, so inside the object."""
    for hole in sorted(holes, key=lambda points: points[:, 1].min()):
        hole = np.roll(hole, -int(hole[:, 1].argmin()), 0)
        (x, y), ends = hole[0], np.roll(ring, -1, 0)
        spans = (np.minimum(ring[:, 0], ends[:, 0]) <= x) & (
            x <= np.maximum(ring[:, 0], ends[:, 0])
        )
        # Edges are level, upright or diagonal, so they cross a column at a whole number.
        heights = ring[:, 1] + np.sign(ends[:, 1] - ring[:, 1]) * np.abs(x - ring[:, 0])
        edge = int(np.where(spans & (heights <= y), heights, -1).argmax())
        gate = np.array([[x, heights[edge]]])
        ring = np.concatenate([ring[: edge + 1], gate, hole, hole[:1], gate, ring[edge + 1 :]])
    return ring
