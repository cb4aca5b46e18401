"""Building a model, loading its weights, and setting it up to predict."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from mmengine.config import Config, ConfigDict
from mmengine.model import BaseModel, revert_sync_batchnorm
from mmengine.registry import MODELS, DefaultScope
from torch.overrides import TorchFunctionMode

from ..datasets.image_coding import ImageCoding
from ..datasets.input_channels import adapt_to_channels
from ..modelfile.agreement import require_same_labels, settings_of
from ..modelfile.checkpoint import Checkpoint, CheckpointSource, read_checkpoint
from ..modelfile.safety import require_safe
from ..modelfile.spec import damaged_if_wrong
from ..utils.config_parts import Part, dataset_of
from ..utils.devices import choose_device as usable_device  # noqa: F401  # SHIM
from ..utils.precision import tune_model
from ..utils.weights import require_weights
from .folding import fold_batch_norm

# A backbone may build stages that it then drops, so a model needs more than its file holds.
SPARE_BYTES = 2**30
FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn)
# What a tensor costs besides its values, with the layer that holds it.
TENSOR_BYTES = 2**13


def build_described(checkpoint: Checkpoint) -> BaseModel:
    """The model that a file describes, on the CPU. Nothing in the description is trusted."""
    spec, source = checkpoint.require_spec(), checkpoint.source
    # Only the steps that will be built, since looking one up imports all transforms.
    is_plain = spec.scope == 'mmseg' and (spec.long_side or not spec.image_steps)
    steps = [] if is_plain else spec.pipeline
    require_safe(dict(model=spec.model, dataset=dict(pipeline=steps)), spec.scope, source)
    stored = sum(each.nbytes for each in checkpoint.weights.values())
    with damaged_if_wrong(source), _MemoryLimit(2 * stored + SPARE_BYTES):
        model = _build(ConfigDict(spec.model), spec.scope)
    require_weights(model, checkpoint.content, source)
    model.load_state_dict(checkpoint.weights, strict=False)
    model.dataset_meta = spec.dataset_meta
    found = settings_of(model, spec.pipeline)
    with damaged_if_wrong(source):
        if changed := [key for key in found if spec.settings.get(key, found[key]) != found[key]]:
            raise ValueError(f'{changed[0]} is not as it was in training')
        mean = getattr(model.data_preprocessor, 'mean', None)
        if mean is not None and len(mean) not in (1, spec.coding.channels):
            raise ValueError(f'its network does not take {spec.coding.channels} channels')
    return model


def build_model(config: Config, checkpoint: CheckpointSource | None) -> BaseModel:
    """On the CPU, with the checkpoint's `dataset_meta`. With no checkpoint, weights are random."""
    if checkpoint is not None:
        checkpoint = read_checkpoint(checkpoint)
        coding = ImageCoding(**checkpoint.dataset_meta.get('photo_coding', {}))
        adapt_to_channels(config, coding.channels)
        checkpoint.adapt(config.model)
    model = _build(config.model, config.get('default_scope') or 'mmseg')
    model.dataset_meta = {} if checkpoint is None else load_weights(model, checkpoint, config)
    return model


def load_weights(
    model: BaseModel, checkpoint: CheckpointSource, config: Config | None = None
) -> dict[str, Any]:
    """Load all that `model` predicts with, or stop. Returns the checkpoint's `dataset_meta`."""
    checkpoint = read_checkpoint(checkpoint)
    require_weights(model, checkpoint.content, checkpoint.source)
    model.load_state_dict(checkpoint.weights, strict=False)
    if checkpoint.spec:
        checkpoint.spec.require_agreement(model, config, checkpoint.source)
    given = {} if config is None else dataset_of(config, 'test').get('metainfo') or {}
    require_same_labels(checkpoint.dataset_meta, given, checkpoint.source)
    return checkpoint.dataset_meta


def ready_to_predict(
    model: BaseModel, device: torch.device, precision: str = 'auto', channels_last: bool = True
) -> BaseModel:
    fold_batch_norm(model)
    tune_model(model.to(device), precision, channels_last)
    return model


def _build(model: Part, scope: str) -> BaseModel:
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
