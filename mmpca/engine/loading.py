"""A config's model, with a checkpoint's weights, set up to predict."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS
from mmengine.runner import CheckpointLoader

from ..config_files import config_scope
from ..errors import InputError
from ..models.precision import tune_model
from ..models.weights import checkpoint_weights, require_weights
from .folding import fold_batch_norm


def build_model(config: Config, checkpoint: str | Path | None) -> Any:
    """On the CPU, with the checkpoint's `dataset_meta`. With no checkpoint, weights are random."""
    with config_scope(config):
        model = revert_sync_batchnorm(MODELS.build(config.model))
    model.dataset_meta = {} if checkpoint is None else load_weights(model, checkpoint)
    return model


def load_weights(model: Any, checkpoint: str | Path) -> dict[str, Any]:
    """Load all that `model` predicts with, or stop. Returns the checkpoint's `dataset_meta`."""
    loaded = CheckpointLoader.load_checkpoint(str(checkpoint), 'cpu')
    require_weights(model, loaded, checkpoint)
    model.load_state_dict(checkpoint_weights(loaded), strict=False)
    meta = loaded.get('meta', {})
    # MMDet 2 kept the names by themselves.
    return meta.get('dataset_meta') or ({'classes': meta['CLASSES']} if 'CLASSES' in meta else {})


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
