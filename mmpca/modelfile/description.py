"""Describing a trained model: all that inference needs, and nothing of the machine it came from."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from mmengine.config import Config
from torch import nn

from .. import __version__
from ..models.precision import precision_options
from .agreement import facts_of, inference_steps

# Only training reads these, and some of them name files.
TRAINING_KEYS = {
    'auxiliary_head', 'backend_args', 'basis_file', 'batch_augments', 'class_weight',
    'file_client_args', 'frozen_exclude', 'init_cfg', 'pretrained', 'train_cfg',
}  # fmt: skip
# What a data set's masks mean. A config may give these to its training data alone.
MEANING_KEYS = ('mask_values', 'mask_frame', 'check_aspect', 'ignore_index', 'reduce_zero_label')
# Where its files lie inside its folder, and how a wrapper uses them.
LAYOUT_KEYS = (
    'type', 'split', 'photo_folder', 'mask_folder', 'mask_suffix', 'ann_file', 'data_prefix',
    'img_suffix', 'seg_map_suffix', 'classes', 'noises', 'aligned', 'test_mode', 'pipeline',
    'partly_labelled',
)  # fmt: skip
WRAPPED_KEYS = ('masks', 'instances')
META_KEYS = ('classes', 'palette', 'mask_coding', 'photo_coding', 'shape_digests')


def describe(config: Config, model: nn.Module, dataset_meta: Mapping[str, Any]) -> dict[str, Any]:
    """Plain data. `config` is the one that `model` was built from."""
    test, train = (
        (config.get(f'{split}_dataloader') or {}).get('dataset') or {}
        for split in ('test', 'train')
    )
    dataset = _dataset(test, train)
    dataset['pipeline'] = inference_steps(config)
    evaluator = config.get('test_evaluator')
    parts = dict(
        default_scope=config.get('default_scope') or 'mmseg',
        model=config.model,
        dataset=dataset,
        tta_pipeline=config.get('tta_pipeline'),
        long_side=evaluator.get('long_side') if isinstance(evaluator, dict) else None,
        precision=precision_options(config),
    )
    return dict(
        mmpca_version=__version__,
        config=_for_inference(parts),
        dataset_meta={key: dataset_meta[key] for key in META_KEYS if dataset_meta.get(key)},
        facts=facts_of(model, config),
    )


def inference_weights(model: nn.Module) -> dict[str, Any]:
    weights = model.state_dict()
    return {name: weights[name] for name in weights if 'auxiliary_head' not in name.split('.')}


def reader_of(config: Config) -> Any:
    """The config of the data set that reads the test files, inside our wrappers."""
    dataset = (config.get('test_dataloader') or {}).get('dataset') or {}
    while inner := [dataset[key] for key in WRAPPED_KEYS if key in dataset]:
        dataset = inner[0]
    return dataset


def _dataset(test: Mapping[str, Any], train: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: train[key] for key in MEANING_KEYS if key in train}
    if train.get('type') != test.get('type'):
        kept = {}
    kept |= {key: test[key] for key in (*LAYOUT_KEYS, *MEANING_KEYS) if key in test}
    kept |= {key: _dataset(test[key], train.get(key) or {}) for key in WRAPPED_KEYS if key in test}
    if kept.get('type') == 'SyntheticShapeDataset':  # its folder is an ordinary one by now
        kept['type'] = 'MaskFolderDataset'
    return {key: value for key, value in kept.items() if not leaves_folder(value)}


def leaves_folder(value: Any) -> bool:
    """Whether this is, or holds, a path that does not stay inside the data set's folder."""
    if isinstance(value, Mapping):
        return any(map(leaves_folder, value.values()))
    text = str(value).replace('\\', '/') if isinstance(value, str | PathLike) else ''
    return text.startswith(('/', '~')) or ':' in text or '..' in text.split('/')


def _for_inference(value: Any) -> Any:
    if isinstance(value, Mapping):
        kept = {key: _for_inference(value[key]) for key in value if key not in TRAINING_KEYS}
        if 'train_cfg' in value:  # MMDet's detectors must be given one
            kept['train_cfg'] = None
        if str(kept.get('type')).endswith('TIMMBackbone'):  # MMSeg's, which downloads when built
            kept.pop('checkpoint_path', None)
            kept.update(pretrained=False, model_name=kept['model_name'].partition('.')[0])
        return kept
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(_for_inference, value))
    if isinstance(value, range):
        return list(value)
    # A pure-Python config holds the classes themselves.
    return value.__name__ if isinstance(value, type) else value
