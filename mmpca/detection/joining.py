"""Making one two-step model from its two trained steps."""

from pathlib import Path

import torch
from mmengine.config import Config

from ..engine.loading import build_model, load_weights
from ..modelfile.description import describe, inference_weights
from ..modelfile.sources import adopt_class_counts, read_checkpoint
from ..modelfile.validation import require_harmless
from ..utils.atomic import atomic_path
from ..utils.model_format import KEY, description_text, write_model_file


def join(
    config: Config, detector: str, segmentor: str, model_file: Path, checkpoint: Path | None
) -> None:
    """Write `model_file`, and also a `.pth` checkpoint if one is named."""
    first = read_checkpoint(detector)
    adopt_class_counts(config.model.detector, first)
    model = build_model(config, None)
    model.dataset_meta = load_weights(model.detector, first)
    load_weights(model.segmentor, segmentor)
    model.kept_labels()
    description = describe(config, model, model.dataset_meta)
    if checkpoint:
        meta = {'dataset_meta': model.dataset_meta, KEY: description_text(description)}
        with atomic_path(checkpoint) as draft, draft.open('wb') as file:
            torch.save(dict(meta=meta, state_dict=model.state_dict()), file)
    require_harmless(description['config'], 'The config')
    write_model_file(model_file, inference_weights(model), description)
