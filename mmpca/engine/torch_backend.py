"""Running a model file, or a config with its checkpoint, in PyTorch."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.model import BaseModel
from mmengine.registry import DefaultScope

from ..modelfile.checkpoint import CheckpointSource, read_checkpoint, read_model
from ..modelfile.spec import ModelSpec, damaged_if_wrong
from ..models import inference
from ..shape.labels import Size
from ..shape.scores import Scores
from ..utils.classes import default_names
from ..utils.config_parts import InputKind, input_kind
from ..utils.devices import choose_device
from ..utils.errors import InputError
from ..utils.precision import autocast
from .detector import DetectorBackend
from .loading import build_model, ready_to_predict


class TorchBackend:
    """For an MMSeg model."""

    def __init__(self, spec: ModelSpec, model: BaseModel) -> None:
        self.spec, self.model = spec, model
        count = max(2, model.num_classes)
        self.classes = [*spec.classes[:count], *default_names(count)[len(spec.classes) :]]
        self.tiling, self.decoder = inference.tiling_of(model), inference.decoder_of(model)
        self.takes_rgb = inference.takes_rgb(model)
        self.sizes_itself = bool(spec.image_steps and not spec.long_side)
        self.steps = self._apply_steps if self.sizes_itself else None
        with DefaultScope.overwrite_default_scope(spec.scope):
            self._pipeline = Compose(spec.image_steps if self.sizes_itself else [])

    def batch_size(self, size: Size) -> int:
        return inference.batch_size(self.model, size)

    @torch.no_grad()
    def run(self, images: Sequence[np.ndarray], size: Size) -> list[Scores]:
        inputs = [
            inference.network_input(self.model, torch.from_numpy(image)[None], size)
            for image in images
        ]
        batch = inputs[0] if len(inputs) == 1 else torch.cat(inputs)
        sizes = [image.shape[:2] for image in images]
        with autocast(self.model):
            return inference.whole_scores(self.model, batch, sizes, self.decoder)

    def _apply_steps(self, image: np.ndarray) -> np.ndarray:
        size = image.shape[:2]
        return self._pipeline(dict(img=image, img_shape=size, ori_shape=size))['img']  # type: ignore[index]


def open_model_file(
    path: str | PathLike[str], device: str | None
) -> TorchBackend | DetectorBackend:
    checkpoint, chosen = read_checkpoint(path), choose_device(device)
    spec = checkpoint.require_spec()
    _require_whole_images(spec.input_kind)
    model = ready_to_predict(checkpoint.build(), chosen, **spec.precision)
    with damaged_if_wrong(checkpoint.source):
        return _backend(spec, model)


def open_config(
    config: Config, checkpoint: CheckpointSource | None, device: str | None
) -> TorchBackend | DetectorBackend:
    if not ModelSpec.from_config(config, {}).pipeline:
        raise InputError('The config has no test pipeline: give it a test_dataloader.')
    _require_whole_images(input_kind(config))
    model = build_model(config, checkpoint)
    spec = ModelSpec.from_config(config, model.dataset_meta)
    return _backend(spec, ready_to_predict(model, choose_device(device), **spec.precision))


def open_changed(
    model: str | PathLike[str],
    checkpoint: CheckpointSource | None,
    device: str | None,
    changes: dict[str, object],
) -> TorchBackend | DetectorBackend:
    backend = open_config(*read_model(model, checkpoint, changes), device)
    if isinstance(backend, DetectorBackend) and any(key.endswith('score_thr') for key in changes):
        backend.threshold = 0  # the model has applied the one that was asked for, however low
    return backend


def _backend(spec: ModelSpec, model: BaseModel) -> TorchBackend | DetectorBackend:
    return (DetectorBackend if spec.scope == 'mmdet' else TorchBackend)(spec, model)


def _require_whole_images(kind: InputKind) -> None:
    if kind is InputKind.CROP:
        raise InputError(
            'This model segments crops of objects, not whole images: join it to a detector with '
            '`mmpca join`.'
        )
    if kind is InputKind.IMAGE_AND_MASK:
        raise InputError(
            'This model is a denoiser, and needs a mask with each image: run `mmpca denoise MODEL '
            'MASKS --photos IMAGES`.'
        )
