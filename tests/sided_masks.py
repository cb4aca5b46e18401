"""Generated masks whose classes depend on their side."""

import cv2
import numpy as np


def faces(count, size=(64, 64), radii=(6, 6)):
    """Class 1 is a disc just left of class 2's, anywhere in the image."""
    for index in range(count):
        mask = np.zeros(size, np.uint8)
        x, y = np.random.default_rng(index).integers(20, np.array(size[::-1]) - 20).tolist()
        cv2.circle(mask, (x - 10, y), radii[0], 1, -1)
        cv2.circle(mask, (x + 10, y), radii[1], 2, -1)
        yield mask


def arrows(count):
    """One triangle in each mask, anywhere: class 1 points left, and class 2 right."""
    for index in range(count):
        mask, label = np.zeros((64, 64), np.uint8), 1 + index % 2
        corners = np.array([(-10, 0), (10, -10), (10, 10)]) * (3 - 2 * label)
        cv2.fillPoly(mask, [corners + np.random.default_rng(index).integers(12, 52, 2)], label)
        yield mask
