"""The model file: safetensors weights, with a description as JSON in the metadata.

A training checkpoint carries the same description, as text under `meta['mmpca']`.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import InputError

MODEL_FILE = 'model.safetensors'
# Beside a run's model file, which itself holds no path.
DATA_FOLDER_FILE = 'data_folder.txt'
KEY, FORMAT, FORMAT_VERSION = 'mmpca', 'mmpca.model', 1
SECTIONS = ('config', 'dataset_meta', 'facts')


def names_model(source: str) -> bool:
    """Whether a command's argument is a model or a checkpoint, and not a config."""
    return source.startswith('hf://') or source.lower().endswith(('.safetensors', '.pth'))


def is_exported(source: object) -> bool:
    return str(source).lower().endswith('.onnx')


def description_text(**sections: object) -> str:
    return json.dumps(dict(format=FORMAT, format_version=FORMAT_VERSION, **_tagged(sections)))


def read_description(text: str, source: object) -> dict[str, Any]:
    """Its sections, whose values `ModelSpec` checks."""
    try:
        description = json.loads(text, object_hook=_untagged)
        kind, version = description['format'], description['format_version']
    except (LookupError, RecursionError, TypeError, ValueError):
        kind = version = None
    if kind == FORMAT and version != FORMAT_VERSION:
        raise InputError(
            f'{source} has format version {version}, and this release reads version '
            f'{FORMAT_VERSION}: upgrade mmpca.'
        )
    if kind != FORMAT or not all(isinstance(description.get(key), dict) for key in SECTIONS):
        raise InputError(f'{source} is damaged or is no model: give the {MODEL_FILE} of a run.')
    return description


def read_safetensors(path: Path) -> dict[str, Any]:
    """A model file in the form of a training checkpoint, and any other file as bare weights."""
    import safetensors

    with safetensors.safe_open(path, framework='pt') as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        text = (file.metadata() or {}).get(KEY)
    if text is None:
        return weights
    meta = {KEY: text, 'dataset_meta': read_description(text, path)['dataset_meta']}
    return {'meta': meta, 'state_dict': weights}


def _tagged(value: Any) -> Any:
    """JSON has no tuples, and OpenMMLab insists on one here and on a list there."""
    if isinstance(value, Mapping):
        return {key: _tagged(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = [_tagged(each) for each in value]
        return {'tuple': items} if isinstance(value, tuple) else items
    return value.tolist() if hasattr(value, 'tolist') else value


def _untagged(value: dict[str, Any]) -> Any:
    return tuple(value['tuple']) if list(value) == ['tuple'] else value
