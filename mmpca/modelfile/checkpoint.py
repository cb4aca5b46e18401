"""Reading and writing a model's weights, with its description."""

import functools
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from mmengine.config import Config
from mmengine.model import BaseModel
from mmengine.runner import CheckpointLoader
from torch import nn

from ..datasets.num_classes import copy_num_classes
from ..utils.atomic import write_atomic
from ..utils.config_files import read_config
from ..utils.config_options import change_config
from ..utils.config_parts import Part, type_name
from ..utils.errors import InputError
from ..utils.model_format import KEY, is_exported
from ..utils.weights import checkpoint_weights
from .building import build_described
from .spec import ModelSpec


@dataclass(frozen=True)
class Checkpoint:
    """A model file or a training checkpoint that has been read."""

    source: str
    content: dict[str, Any]

    @functools.cached_property
    def spec(self) -> ModelSpec | None:
        """None if it has no description, as in release 0.1."""
        return ModelSpec.in_checkpoint(self.content, self.source)

    @property
    def weights(self) -> dict[str, torch.Tensor]:
        return checkpoint_weights(self.content)

    @property
    def dataset_meta(self) -> dict[str, Any]:
        """With lower-case keys: MMDet accepts `CLASSES` too, which version 2 kept in `meta`."""
        meta = self.content.get('meta') or {}
        found = meta.get('dataset_meta') or {
            k: meta[k] for k in ('CLASSES', 'PALETTE') if k in meta
        }
        described = self.spec.dataset_meta if self.spec else {}
        return described | {key.lower(): value for key, value in found.items()}

    def require_spec(self) -> ModelSpec:
        if self.spec is None:
            raise InputError(
                f'{self.source} does not describe its model: give the config that it was trained '
                'with as well.'
            )
        return self.spec

    def build(self) -> BaseModel:
        """The model that it describes."""
        return build_described(self.require_spec(), self.weights, self.source)

    def config(self) -> Config:
        """The config that it describes, for the commands that read data."""
        spec = self.require_spec()
        spec.require_safe(self.source)
        self.build()  # within limits, which a Runner would not keep to
        config = spec.to_config()
        use_own_segmentor(config.model)
        return config

    def adapt(self, model: Part) -> None:
        """Give a model's config the numbers of classes that training took from its data."""
        use_own_segmentor(model)
        if self.spec:
            copy_num_classes(self.spec.model, model)


CheckpointSource = str | PathLike[str] | Checkpoint


def read_checkpoint(checkpoint: CheckpointSource) -> Checkpoint:
    """From a path, a URL or `hf://owner/name`."""
    if isinstance(checkpoint, Checkpoint):
        return checkpoint
    return Checkpoint(
        str(checkpoint), CheckpointLoader.load_checkpoint(str(checkpoint), 'cpu', 'silent')
    )


def read_model(
    model: str | PathLike[str], checkpoint: CheckpointSource | None, changes: dict[str, object]
) -> tuple[Config, Checkpoint]:
    """The config and the weights of a model file, or of a config file and its `checkpoint`."""
    if is_exported(model):
        raise InputError(
            'An ONNX file serves only `mmpca predict FILE IMAGES`, with no --cfg-options.'
        )
    if checkpoint is not None:
        return read_config(str(model), changes), read_checkpoint(checkpoint)
    loaded = read_checkpoint(model)
    config = loaded.config()
    change_config(config, changes)
    return config, loaded


def use_own_segmentor(model: Part) -> None:
    """So that with any head, `test` gives the masks that `predict` gives."""
    if type_name(model) == 'EncoderDecoder':
        model['type'] = 'mmseg.PCASegmentor'


def write_model_file(path: Path, model: nn.Module, spec: ModelSpec) -> None:
    """Without any auxiliary head, which only training uses."""
    # Copies, because safetensors takes neither shared memory nor the channels-last layout.
    tensors = {
        name: tensor.detach().cpu().contiguous().clone()
        for name, tensor in model.state_dict().items()
        if 'auxiliary_head' not in name.split('.')
    }
    write_atomic(path, safetensors.torch.save(tensors, {KEY: spec.to_json()}))
