"""A config's model, with a checkpoint's weights, set up to predict."""

import warnings
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS

from ..datasets.image_coding import ImageCoding
from ..datasets.input_channels import adapt_to_channels
from ..modelfile.agreement import require_same_labels
from ..modelfile.checkpoint import CheckpointSource, read_checkpoint
from ..utils.config_parts import config_scope, dataset_of
from ..utils.errors import InputError
from ..utils.precision import tune_model
from ..utils.weights import require_weights
from .folding import fold_batch_norm


def build_model(config: Config, checkpoint: CheckpointSource | None) -> Any:
    """On the CPU, with the checkpoint's `dataset_meta`. With no checkpoint, weights are random."""
    if checkpoint is not None:
        checkpoint = read_checkpoint(checkpoint)
        coding = ImageCoding(**checkpoint.dataset_meta.get('photo_coding', {}))
        adapt_to_channels(config, coding.channels)
        checkpoint.adapt(config.model)
    with config_scope(config), warnings.catch_warnings():
        # The libraries' own deprecations and advice on training are of no use here.
        warnings.filterwarnings('ignore', category=UserWarning, module='mmseg|mmdet|mmcv')
        model = revert_sync_batchnorm(MODELS.build(config.model))
    model.dataset_meta = {} if checkpoint is None else load_weights(model, checkpoint, config)
    return model


def load_weights(
    model: Any, checkpoint: CheckpointSource, config: Config | None = None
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
    model: Any, device: torch.device, precision: str = 'auto', channels_last: bool = True
) -> Any:
    fold_batch_norm(model)
    tune_model(model.to(device), precision, channels_last)
    return model


def usable_device(name: str | None) -> torch.device:
    """The named device, or with no name a GPU if there is one."""
    try:
        return torch.empty(0, device=name or get_device()).device
    except (AssertionError, RuntimeError):
        raise InputError(f'PyTorch cannot use the device {name!r} here: try cpu.') from None
