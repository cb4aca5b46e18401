"""A data set's images as a frozen network sees them, with a cache of the features on disk."""

import contextlib
import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import platformdirs
import torch

from ..datasets.transforms import Sample, swap_labels
from ..models.inference import network_input, takes_rgb
from ..models.segmentor import PCASegmentor
from ..utils.atomic import write_atomic
from ..utils.precision import autocast, dtype_of
from .closed_form import Image, View

CACHE_BYTES = 2**30
# The parts of a head that come after its features.
AFTER_FEATURES = tuple(f'decode_head.{name}.' for name in ('conv_seg', 'refine', 'basis'))


class FeatureCache:
    """Features by the network and its input. The least recently used files go first."""

    def __init__(self, model: PCASegmentor) -> None:
        self.folder = platformdirs.user_cache_path('mmpca') / 'features'
        head = model.decode_head
        taps = [getattr(module, 'out_indices', None) for module in model.backbone.modules()]
        reads = [type(head), head.in_index, head.feature_stride, head.basis.mean.shape]
        layers = [model.backbone, getattr(model, 'neck', None), head.attention, head.fusion]
        self.network = hashlib.sha256(repr([layers, taps, reads, dtype_of(model)]).encode())
        for name, weights in model.state_dict().items():
            if not name.startswith(AFTER_FEATURES):
                self.network.update(weights.cpu().contiguous().numpy())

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
    model: PCASegmentor,
    samples: Iterable[Sample],
    mirror: bool,
    cache: FeatureCache | None = None,
    mirror_labels: Sequence[int] = (),
) -> Iterator[Image]:
    """`samples` are from a pipeline that ends in `PackSegInputs`. `model` is set to `eval`."""
    for sample in samples:
        image = sample['inputs'].permute(1, 2, 0)
        image = image.flip(2) if takes_rgb(model) and image.shape[2] == 3 else image
        labels = sample['data_samples'].gt_sem_seg.data[0].numpy()
        name, versions = Path(sample['data_samples'].get('img_path') or '').name, [(image, labels)]
        if mirror:
            versions.append((image.flip(1), swap_labels(labels[:, ::-1], mirror_labels)))
        inputs = [(network_input(model, each[None]), truth) for each, truth in versions]
        yield [View(_features(model, each, cache), truth, each[0], name) for each, truth in inputs]


def _features(
    model: PCASegmentor, inputs: torch.Tensor, cache: FeatureCache | None
) -> torch.Tensor:
    def computed() -> torch.Tensor:
        with autocast(model):
            levels = model.extract_feat(inputs)
            return model.decode_head.features(levels, tuple(inputs.shape[2:]))[0].permute(1, 2, 0)

    if cache is None:
        return computed()
    if (features := cache.get(path := cache.path(inputs))) is None:
        # Rounded either way, so that a result does not depend on the cache.
        cache.put(path, features := computed().half())
    return features.to(inputs.device)
