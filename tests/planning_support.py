"""Small generated data sets whose right plan is known."""

import cv2
import numpy as np
from support import save

# The tests download nothing.
RANDOM_WEIGHTS = ['--cfg-options', 'model.backbone.init_cfg=None']
COLOURS = np.array([(40, 60, 50), (220, 180, 90), (90, 140, 230)])


def write_set(root, masks, split=''):
    """Each image shows its mask in noisy colours."""
    for index, mask in enumerate(masks):
        noise = np.random.default_rng([index, len(split)]).integers(0, 20, (*mask.shape, 3))
        save(root / split / f'images/{split}{index}.jpg', (COLOURS[mask] + noise).astype(np.uint8))
        save(root / split / f'masks/{split}{index}.png', mask)
    return root


def discs(count, size, radius, number=1, labels=(1,)):
    for index in range(count):
        mask, rng = np.zeros(size, np.uint8), np.random.default_rng(index)
        for label in labels * number:
            centre = rng.integers(radius, np.array(size[::-1]) - radius)
            cv2.circle(mask, centre.tolist(), radius, label, -1)
        yield mask


def lines(count, size):
    for index in range(count):
        mask, rng = np.zeros(size, np.uint8), np.random.default_rng(index)
        for start, end in rng.integers(0, size[::-1], (6, 2, 2)).tolist():
            cv2.line(mask, start, end, 1)
        yield mask
