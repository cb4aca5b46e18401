"""Making one two-step model from its two trained steps."""

from pathlib import Path

import torch
from mmengine.config import Config

from ..engine.loading import build_model, load_weights
from ..modelfile.checkpoint import read_checkpoint, write_model_file
from ..modelfile.spec import ModelSpec
from ..utils.atomic import atomic_path
from ..utils.model_format import KEY


def join(
    config: Config, detector: str, segmentor: str, model_file: Path, checkpoint: Path | None
) -> None:
    """Write `model_file`, and also a `.pth` checkpoint if one is named."""
    first = read_checkpoint(detector)
    first.adapt(config.model.detector)
    model = build_model(config, None)
    model.dataset_meta = load_weights(model.detector, first)
    load_weights(model.segmentor, segmentor)
    model.kept_labels()
    spec = ModelSpec.from_config(config, model.dataset_meta, model)
    if checkpoint:
        meta = {'dataset_meta': model.dataset_meta, KEY: spec.to_json()}
        with atomic_path(checkpoint) as draft, draft.open('wb') as file:
            torch.save(dict(meta=meta, state_dict=model.state_dict()), file)
    spec.require_safe('The config')
    write_model_file(model_file, model, spec)
