"""A trained model, ready for photos."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose

from ..config_files import config_scope
from ..datasets.images import swap_red_and_blue
from ..errors import InputError
from ..models.inference import logits_of, network_input, to_labels
from ..models.precision import autocast
from .loading import build_model, ready_to_predict, usable_device

# Steps that read a file or need the truth.
FILE_STEPS = ('LoadImageFromFile', 'LoadAnnotations', 'LoadMask', 'BoxShape')
CROP_STEPS = ('CropInstance', 'CropShape')
# Input pixels in a batch. A CPU gains nothing once the activations outgrow its cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**19, 2**22


class Predictor:
    """Maps an upright RGB photo to uint8 labels of its size, as the config's test pipeline does.

    A call is `prepare`, `infer` and `labels`. The first and last may run in other threads.
    """

    def __init__(
        self, config: Config, checkpoint: str | Path | None, device: str | None = None
    ) -> None:
        self.pipeline = photo_pipeline(config)
        model = build_model(config, checkpoint)
        self.palette = self._palette(model)
        options = config.get('default_hooks', {}).get('precision') or {}
        tuning = {key: options[key] for key in ('precision', 'channels_last') if key in options}
        self.model = ready_to_predict(model, usable_device(device), **tuning)

    def __call__(self, photo: np.ndarray) -> np.ndarray:
        [logits] = self.infer([self.prepare(photo)])
        return self.labels(logits, photo.shape)

    def prepare(self, photo: np.ndarray) -> dict[str, Any]:
        return run_pipeline(self.pipeline, photo)

    @torch.no_grad()
    def infer(self, prepared: Sequence[dict[str, Any]]) -> list[torch.Tensor]:
        """Logits (K, H, W) at the size of each network input.

        Only inputs that pad to the same size share a batch, so a result is independent of it.
        """
        by_size = defaultdict(list)
        for index, packed in enumerate(prepared):
            padded = network_input(self.model, packed['inputs'][None])
            by_size[padded.shape].append((index, padded))
        logits = {}
        for shape, group in by_size.items():
            limit = GPU_BATCH_PIXELS if group[0][1].is_cuda else CPU_BATCH_PIXELS
            count = max(1, limit // shape[2:].numel())
            for start in range(0, len(group), count):
                indices, inputs = zip(*group[start : start + count], strict=True)
                with autocast(self.model):
                    results = logits_of(self.model, torch.cat(inputs))
                for index, result in zip(indices, results, strict=True):
                    height, width = prepared[index]['inputs'].shape[1:]
                    logits[index] = result[:, :height, :width].cpu()
        return [logits[index] for index in range(len(prepared))]

    def labels(self, logits: torch.Tensor, shape: tuple[int, ...]) -> np.ndarray:
        """The best class at each pixel of a photo of this shape."""
        return to_labels(self.model, logits, shape[:2])

    def _palette(self, model: Any) -> np.ndarray:
        """A colour for each label."""
        palette = self._random_palette(model.num_classes)
        for label, colour in enumerate((model.dataset_meta.get('palette') or [])[: len(palette)]):
            palette[label] = colour
        return palette

    @staticmethod
    def _random_palette(count: int) -> np.ndarray:
        if count > 256:
            raise InputError(f'A mask file holds up to 256 classes, not {count}.')
        return np.random.default_rng(0).integers(0, 256, (count, 3), np.uint8)


def photo_pipeline(config: Config) -> Compose:
    """The steps that `test` runs on a photo; the top-level `test_pipeline` may be a stale copy."""
    dataset = (config.get('test_dataloader') or {}).get('dataset', {})
    steps = dataset.get('pipeline') or config.test_pipeline
    if any(step['type'] in CROP_STEPS for step in steps):
        raise InputError(
            'This config segments crops of objects, not photos: join it to a detector with '
            '`mmpca join`.'
        )
    with config_scope(config):
        return Compose([step for step in steps if step['type'] not in FILE_STEPS])


def run_pipeline(pipeline: Compose, photo: np.ndarray) -> dict[str, Any]:
    """An RGB photo to `inputs`, a BGR (3, H, W) tensor of bytes, and `data_samples`."""
    packed = pipeline(
        dict(img=swap_red_and_blue(photo), img_shape=photo.shape[:2], ori_shape=photo.shape[:2])
    )
    assert packed is not None
    return packed
