"""A data set's images as a frozen network sees them, with a cache of the features on disk."""

import contextlib
import hashlib
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import torch

from ..models.inference import network_input, takes_rgb
from ..models.precision import autocast, dtype_of
from ..utils.atomic import write_atomic
from .closed_form import Image, View

CACHE_BYTES = 2**30


class FeatureCache:
    """Features by the network's weights and its input. The least recently used files go first."""

    def __init__(self, model: Any) -> None:
        self.folder = platformdirs.user_cache_path('mmpca') / 'features'
        self.network = hashlib.sha256(repr([model.backbone, getattr(model, 'neck', None)]).encode())
        for name, weights in model.state_dict().items():
            if not name.startswith('decode_head'):
                self.network.update(weights.cpu().contiguous().numpy())
        taps = [getattr(module, 'out_indices', None) for module in model.backbone.modules()]
        self.network.update(str([taps, dtype_of(model)]).encode())

    def path(self, inputs: torch.Tensor) -> Path:
        digest = self.network.copy()
        digest.update(str(inputs.shape).encode() + inputs.cpu().numpy().tobytes())
        return self.folder / f'{digest.hexdigest()[:32]}.npy'

    def get(self, path: Path) -> torch.Tensor | None:
        with contextlib.suppress(OSError, ValueError, EOFError):
            features = torch.from_numpy(np.load(path))
            path.touch()
            return features
        return None

    def put(self, path: Path, features: torch.Tensor) -> None:
        """A cache that cannot be written only costs time."""
        buffer, size = io.BytesIO(), 0
        np.save(buffer, features.cpu().numpy())
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(path, buffer.getvalue())
            for file in sorted(self.folder.glob('*.npy'), key=lambda each: -each.stat().st_mtime):
                size += file.stat().st_size
                if size > CACHE_BYTES:
                    file.unlink()


@torch.no_grad()
def views_of(
    model: Any, samples: Iterable[dict[str, Any]], mirror: bool, cache: FeatureCache | None = None
) -> Iterator[Image]:
    """`samples` are from a pipeline that ends in `PackSegInputs`. `model` is set to `eval`."""
    head = model.decode_head
    for sample in samples:
        image = sample['inputs'].permute(1, 2, 0)
        image = image.flip(2) if takes_rgb(model) and image.shape[2] == 3 else image
        labels = sample['data_samples'].gt_sem_seg.data[0]
        name, views = Path(sample['data_samples'].get('img_path') or '').name, []
        for axes in ([], [1])[: 1 + mirror]:
            inputs = network_input(model, image.flip(axes)[None])
            path = cache and cache.path(inputs)
            features: Any = cache and cache.get(path)  # type: ignore[arg-type]
            if features is None:
                size = tuple(inputs.shape[2:])
                with autocast(model):
                    features = head.features(model.extract_feat(inputs), size)[0].permute(1, 2, 0)
                if cache:  # rounded either way, so that a result does not depend on the cache
                    cache.put(path, features := features.half())  # type: ignore[arg-type]
            features = features.to(inputs.device)
            views.append(View(features, labels.flip(axes).numpy(), inputs[0], name))
        yield views
