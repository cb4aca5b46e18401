"""Building a config's model, loading its weights, and setting it up to predict."""

from typing import Any

import torch
from mmengine.config import Config
from mmengine.model import BaseModel

from ..datasets.image_coding import ImageCoding
from ..datasets.input_channels import adapt_to_channels
from ..modelfile.agreement import require_same_labels
from ..modelfile.building import build_from
from ..modelfile.checkpoint import CheckpointSource, read_checkpoint
from ..utils.config_parts import dataset_of
from ..utils.precision import tune_model
from ..utils.weights import require_weights
from .folding import fold_batch_norm


def build_model(config: Config, checkpoint: CheckpointSource | None) -> BaseModel:
    """On the CPU, with the checkpoint's `dataset_meta`. With no checkpoint, weights are random."""
    if checkpoint is not None:
        checkpoint = read_checkpoint(checkpoint)
        coding = ImageCoding(**checkpoint.dataset_meta.get('photo_coding', {}))
        adapt_to_channels(config, coding.channels)
        checkpoint.adapt(config.model)
    model = build_from(config.model, config.get('default_scope') or 'mmseg')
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
