"""A config's model, with a checkpoint's weights, set up to predict."""

import warnings
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS

from ..datasets.image_coding import ImageCoding
from ..datasets.preflight import adapt_to_channels
from ..modelfile.agreement import require_agreement, require_same_labels
from ..modelfile.sources import CheckpointSource, adopt_class_counts, read_checkpoint
from ..models.precision import tune_model
from ..models.weights import checkpoint_weights, dataset_meta_in, require_weights
from ..utils.config_files import config_scope
from ..utils.errors import InputError
from ..utils.model_format import description_in
from .folding import fold_batch_norm


def build_model(config: Config, checkpoint: CheckpointSource | None) -> Any:
    """On the CPU, with the checkpoint's `dataset_meta`. With no checkpoint, weights are random."""
    if checkpoint is not None:
        checkpoint = read_checkpoint(checkpoint)
        coding = ImageCoding(**dataset_meta_in(checkpoint.content).get('photo_coding', {}))
        adapt_to_channels(config, coding.channels)
        adopt_class_counts(config.model, checkpoint)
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
    source, content = read_checkpoint(checkpoint)
    require_weights(model, content, source)
    model.load_state_dict(checkpoint_weights(content), strict=False)
    if description := description_in(content, source):
        require_agreement(description, model, config, source)
    dataset_meta = dataset_meta_in(content)
    dataset = ((config or {}).get('test_dataloader') or {}).get('dataset', {})
    require_same_labels(dataset_meta, dataset.get('metainfo') or {}, source)
    return dataset_meta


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
