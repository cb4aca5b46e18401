"""Building the model that a file describes, without trusting the description."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmengine.model import BaseModel, revert_sync_batchnorm
from mmengine.registry import MODELS, DefaultScope
from torch.overrides import TorchFunctionMode

from ..models.inference import decoder_of, tiling_of
from ..utils.config_parts import InputKind, Part
from ..utils.weights import require_weights
from .agreement import settings_of
from .safety import require_safe
from .spec import ModelSpec, damaged_if_wrong

# A backbone may build stages that it then drops, so a model needs more than its file holds.
SPARE_BYTES = 2**30
FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn)
# What a tensor costs besides its values, with the layer that holds it.
TENSOR_BYTES = 2**13


def build_described(spec: ModelSpec, weights: dict[str, torch.Tensor], source: str) -> BaseModel:
    """On the CPU, with the weights, and in evaluation mode."""
    # Only the steps that `Predictor` will build, since looking one up imports all transforms.
    is_plain = spec.scope == 'mmseg' and (spec.long_side or not spec.image_steps)
    steps = [] if is_plain else spec.pipeline
    require_safe(dict(model=spec.model, dataset=dict(pipeline=steps)), spec.scope, source)
    stored = sum(each.nbytes for each in weights.values())
    with damaged_if_wrong(source), _MemoryLimit(2 * stored + SPARE_BYTES):
        model = build_from(ConfigDict(spec.model), spec.scope).eval()
    require_weights(model, weights, source)
    model.load_state_dict(weights, strict=False)
    model.dataset_meta = spec.dataset_meta
    found = settings_of(model, spec.pipeline)
    with damaged_if_wrong(source):
        if spec.scope == 'mmseg':
            tiling_of(model), decoder_of(model)  # each checks the options that it reads
        if changed := [key for key in found if spec.settings.get(key, found[key]) != found[key]]:
            raise ValueError(f'{changed[0]} is not as it was in training')
        channels = len(getattr(model.data_preprocessor, 'mean', [0]))
        if spec.input_kind is InputKind.IMAGE and channels not in (1, spec.coding.channels):
            raise ValueError(f'its network does not take {spec.coding.channels} channels')
    return model


def build_from(model: Part, scope: str) -> BaseModel:
    with DefaultScope.overwrite_default_scope(scope), warnings.catch_warnings():
        # The libraries' own deprecations and advice on training are of no use here.
        warnings.filterwarnings('ignore', category=UserWarning, module='mmseg|mmdet|mmcv')
        return revert_sync_batchnorm(MODELS.build(model))


class _MemoryLimit(TorchFunctionMode):
    """Stops before the new tensors come to more than so many bytes."""

    def __init__(self, limit: int) -> None:
        self.left = limit

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if func in FACTORIES:
            size = [kwargs['size']] if 'size' in kwargs else args
            self.left -= torch.empty(*size, device='meta').nbytes + TENSOR_BYTES
            if self.left < 0:
                raise ValueError('its model is far larger than the weights in the file')
        return func(*args, **kwargs)
