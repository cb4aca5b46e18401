"""Pipeline steps for training on many small windows of each image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform, Compose
from mmseg.registry import TRANSFORMS
from torch.utils.data import get_worker_info

from .masks.coding import IGNORE
from .transforms import RandomWindow, Sample

CACHE_BYTES = 2**31
# Tries at hitting a class by chance, before the whole mask is searched for it.
DARTS = 4096


@TRANSFORMS.register_module()
class CacheSteps(BaseTransform):
    """Run steps that involve no chance once for each image, and keep their result in memory.

    Args:
        transforms: Typically those that load and resize the image and its mask.
        max_bytes: For all of a data loader's workers together. Images that no longer fit are
            loaded each time.
    """

    def __init__(self, transforms: Sequence[dict[str, Any]], max_bytes: int = CACHE_BYTES) -> None:
        self.steps = Compose(transforms)
        self.max_bytes = max_bytes
        self._kept: dict[tuple[str, int], Sample] = {}
        self._bytes = 0

    def transform(self, results: Sample) -> Sample:
        key = results['img_path'], results.get('sample_idx', 0)
        loaded = self._kept.get(key)
        if loaded is None:
            loaded = self.steps(results)
            arrays = [value for value in loaded.values() if isinstance(value, np.ndarray)]
            size, worker = sum(array.nbytes for array in arrays), get_worker_info()
            if self._bytes + size > self.max_bytes / (worker.num_workers if worker else 1):
                return loaded
            # A later step that edits in place must fail, and not spoil the image for later.
            for array in arrays:
                array.flags.writeable = False
            self._kept[key] = loaded
            self._bytes += size
        return {name: each.copy() if type(each) is list else each for name, each in loaded.items()}


@TRANSFORMS.register_module()
class ClassWindow(RandomWindow):
    """A `RandomWindow` that is often placed on a rare class, which it would otherwise miss.

    Args:
        size: The window's (height, width).
        rare_classes: Their labels. Each that the image holds is chosen equally often.
        share: The share of windows that are placed on one.
        **kwargs: As in `RandomWindow`.
    """

    def __init__(
        self, size: tuple[int, int], rare_classes: Sequence[int], share: float, **kwargs: Any
    ) -> None:
        super().__init__(size, **kwargs)
        self.rare_classes = [label for label in rare_classes if label != IGNORE]
        self.share = share
        self._target: np.ndarray | None = None

    def transform(self, results: Sample) -> Sample:
        aims = np.random.random() < self.share
        self._target = self._rare_pixel(results['gt_seg_map']) if aims else None
        return super().transform(results)

    def _rare_pixel(self, labels: np.ndarray) -> np.ndarray | None:
        """As (x, y)."""
        flat = labels.ravel()
        darts = np.random.randint(flat.size, size=DARTS)
        for label in np.random.permutation(self.rare_classes).astype(flat.dtype):
            hits = darts[flat[darts] == label]
            if not len(hits):
                hits = np.flatnonzero(flat == label)
            if len(hits):
                return np.array(np.unravel_index(np.random.choice(hits), labels.shape)[::-1])
        return None

    def _random_matrix(self, photo: np.ndarray, window: np.ndarray) -> np.ndarray:
        matrix = super()._random_matrix(photo, window)
        if self._target is not None:
            # Anywhere but the rim, or the network would learn that objects lie at the centre.
            place = (window - 1) * np.random.uniform(0.1, 0.9, 2)
            matrix[:, 2] = place - matrix[:, :2] @ self._target
        return matrix
