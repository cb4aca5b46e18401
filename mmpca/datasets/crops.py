"""Pipeline steps for training on many small crops of each image."""

import contextlib
import pickle
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Sequence
from pathlib import Path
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
        max_bytes: Images that no longer fit are loaded each time. A data loader's workers share
            one cache.
    """

    def __init__(self, transforms: Sequence[dict[str, Any]], max_bytes: int = CACHE_BYTES) -> None:
        self.steps = Compose(transforms)
        self._own, self._shared = _OwnCache(max_bytes), _SharedCache(max_bytes)

    def transform(self, results: Sample) -> Sample:
        cache = self._shared if get_worker_info() else self._own
        key = f'{results["img_path"]}:{results.get("sample_idx", 0)}'
        if (loaded := cache.get(key)) is None:
            cache.put(key, loaded := self.steps(results))
        return {name: each.copy() if type(each) is list else each for name, each in loaded.items()}


def _arrays(sample: Sample) -> dict[str, np.ndarray]:
    return {name: each for name, each in sample.items() if isinstance(each, np.ndarray)}


def _size(sample: Sample) -> int:
    return sum(array.nbytes for array in _arrays(sample).values())


class _OwnCache:
    def __init__(self, max_bytes: int) -> None:
        self.room = max_bytes
        self.samples: dict[str, Sample] = {}

    def get(self, key: str) -> Sample | None:
        return self.samples.get(key)

    def put(self, key: str, sample: Sample) -> None:
        if _size(sample) <= self.room:
            # A later step that edits in place must fail, and not spoil the image for later.
            for array in _arrays(sample).values():
                array.flags.writeable = False
            self.samples[key] = sample
            self.room -= _size(sample)


class _SharedCache:
    """Temporary files that each worker maps, so that the system holds them in memory once."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.folder = Path(tempfile.gettempdir(), f'mmpca-{uuid.uuid4().hex}')
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def get(self, key: str) -> Sample | None:
        if not (entry := self._entry(key)).exists():
            return None
        arrays = {file.stem: np.asarray(np.load(file, 'r')) for file in entry.glob('*.npy')}
        return pickle.loads((entry / 'rest').read_bytes()) | arrays

    def put(self, key: str, sample: Sample) -> None:
        # A full disk only costs time, and so does another worker that was first with this image.
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, exist_ok=True)
            with open(self.folder / 'sizes', 'a+b') as sizes:
                sizes.seek(0)
                if np.frombuffer(sizes.read(), np.int64).sum() + _size(sample) <= self.max_bytes:
                    self._write(self._entry(key), sample)
                    sizes.write(np.int64(_size(sample)).tobytes())

    def _write(self, entry: Path, sample: Sample) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder) as temporary:
            (draft := Path(temporary, 'entry')).mkdir()
            for name, array in _arrays(sample).items():
                np.save(draft / name, array)
            (draft / 'rest').write_bytes(pickle.dumps(sample | dict.fromkeys(_arrays(sample))))
            draft.rename(entry)

    def _entry(self, key: str) -> Path:
        return self.folder / uuid.uuid5(uuid.NAMESPACE_URL, ascii(key)).hex


@TRANSFORMS.register_module()
class ClassWindow(RandomWindow):
    """A `RandomWindow` that is often placed on a rare class, which it would otherwise miss.

    Args:
        size: The crop's (height, width).
        rare_classes: Their labels. Each that the image holds is chosen equally often.
        share: The share of crops that are placed on one.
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

    def _random_matrix(self, image: np.ndarray, crop: np.ndarray) -> np.ndarray:
        matrix = super()._random_matrix(image, crop)
        if self._target is not None:
            # Anywhere but the border, or the network would learn that objects lie at the centre.
            place = (crop - 1) * np.random.uniform(0.1, 0.9, 2)
            matrix[:, 2] = place - matrix[:, :2] @ self._target
        return matrix
