"""Reading a checkpoint, and the config that a model file describes."""

from pathlib import Path
from typing import Any, NamedTuple

from mmengine.config import Config
from mmengine.runner import CheckpointLoader

from ..utils.errors import InputError
from ..utils.model_format import description_in


class Checkpoint(NamedTuple):
    """One that has been read already, so that a large file is read once."""

    source: str
    content: dict[str, Any]


CheckpointSource = str | Path | Checkpoint


def read_checkpoint(checkpoint: CheckpointSource) -> Checkpoint:
    if isinstance(checkpoint, Checkpoint):
        return checkpoint
    return Checkpoint(str(checkpoint), CheckpointLoader.load_checkpoint(str(checkpoint), 'cpu'))


def described_parts(checkpoint: Checkpoint) -> dict[str, Any]:
    """The settings in a model's description, before they are checked."""
    description = description_in(checkpoint.content, checkpoint.source)
    if description is None:
        raise InputError(
            f'{checkpoint.source} does not describe its model: give the config that it was '
            'trained with as well.'
        )
    parts = description['config']
    if not all(isinstance(parts.get(key), dict) for key in ('model', 'dataset', 'precision')):
        raise InputError(f'The description in {checkpoint.source} is damaged: copy the file again.')
    return parts


def described_config(checkpoint: Checkpoint) -> Config:
    """A config for inference, from a description that has been found harmless."""
    from .validation import require_harmless  # it loads MMSeg's models

    parts = described_parts(checkpoint)
    require_harmless(parts, checkpoint.source)
    settings = dict(
        default_scope=parts['default_scope'],
        model=parts['model'],
        test_dataloader=dict(dataset=parts['dataset']),
        test_evaluator=dict(type='ShapeIoUMetric', long_side=parts.get('long_side')),
        default_hooks=dict(precision=dict(parts['precision'], type='mmseg.PrecisionHook')),
    )
    if parts.get('tta_pipeline'):
        settings['tta_pipeline'] = parts['tta_pipeline']
    return Config(settings)


def adopt_class_counts(model: Any, checkpoint: Checkpoint) -> None:
    """Give the config `model` the checkpoint's `num_classes`, which training took from its data."""
    if description := description_in(checkpoint.content, checkpoint.source):
        _copy_class_counts(description['config'].get('model'), model)


def _copy_class_counts(trained: Any, given: Any) -> None:
    if isinstance(trained, list | tuple) and isinstance(given, list | tuple):
        for pair in zip(trained, given, strict=False):
            _copy_class_counts(*pair)
    elif isinstance(trained, dict) and isinstance(given, dict):
        if isinstance(count := trained.get('num_classes'), int):
            given['num_classes'] = count
        for key in trained.keys() & given.keys():
            _copy_class_counts(trained[key], given[key])
