"""Synthetic photos of generated shapes, for trying the project with no download."""

from pathlib import Path
from typing import Any

import cv2
import filelock
import numpy as np
from mmseg.registry import DATASETS
from PIL import Image

from ..shape.synthetic import random_shape
from ..utils.atomic import atomic_path
from .folder import MaskFolderDataset


@DATASETS.register_module()
class SyntheticShapeDataset(MaskFolderDataset):
    """`count` pictures of `size` pixels, written to `data_root` if that folder does not exist."""

    METAINFO = dict(classes=('background', 'shape'))

    def __init__(
        self,
        data_root: str = 'work_dirs/synthetic_shapes',
        count: int = 300,
        size: int = 128,
        **kwargs: Any,
    ) -> None:
        root = Path(data_root).expanduser()
        root.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(root.with_name(f'.{root.name}.lock')):
            if not root.exists():
                with atomic_path(root) as draft:
                    write_synthetic_shapes(draft, count, (size, size))
        super().__init__(data_root=data_root, **kwargs)


def write_synthetic_shapes(root: Path, count: int, size: tuple[int, int], seed: int = 0) -> None:
    """Write `images/` and `masks/`: a warm-coloured shape on a cool, cloudy background."""
    rng = np.random.default_rng(seed)
    for folder in ('images', 'masks'):
        (root / folder).mkdir(parents=True)
    for index in range(count):
        mask = random_shape(size, rng)
        shape = _clouds(size, rng.uniform((150, 60, 30), (240, 170, 120)), rng)
        background = _clouds(size, rng.uniform((20, 70, 90), (120, 180, 220)), rng)
        photo = np.where(mask[:, :, None], shape, background) + rng.normal(0, 8, (*size, 3))
        name = f'synthetic_{index:04}'
        Image.fromarray(photo.clip(0, 255).astype(np.uint8)).save(root / 'images' / f'{name}.jpg')
        Image.fromarray(mask).save(root / 'masks' / f'{name}.png')


def _clouds(size: tuple[int, int], colour: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    coarse = colour + rng.normal(0, 22, (6, 6, 3))
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)
