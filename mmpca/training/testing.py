"""The config with which `mmpca test` scores a trained model."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DATASETS

from ..datasets.preflight import fit_config_to_model
from ..modelfile.description import MEANING_KEYS, WRAPPED_KEYS, reader_of
from ..utils.config_files import CONFIG_FOLDER, config_scope, is_for_mmdet, is_two_step
from ..utils.errors import InputError
from ..utils.model_format import DATA_FOLDER_FILE

# A data set's options that do not depend on where its files lie.
ANY_FOLDER_KEYS = (
    *MEANING_KEYS,
    'classes',
    'partly_labelled',
    'data_root',
    'pipeline',
    'test_mode',
)


def config_to_test(
    described: Config, model: Path, folder: str | None, options: Mapping[str, Any]
) -> Config:
    """A whole config around a model file's own, on `folder` or else on its run's data."""
    runtime = 'detector_runtime.py' if is_for_mmdet(described) else 'default_runtime.py'
    config = Config.fromfile(CONFIG_FOLDER / '_base_' / runtime)
    config.merge_from_dict(described.to_dict())
    config.update(test_cfg=dict(type='TestLoop'), runner_type='mmseg.QuietRunner')
    sampler = dict(type='DefaultSampler', shuffle=False)
    config.test_dataloader.update(batch_size=1, num_workers=0, sampler=sampler)
    name = model.absolute().parent.name if model.stem == 'model' else model.stem
    config.work_dir = str(Path('work_dirs', name, 'test'))

    dataset = config.test_dataloader.dataset
    if not is_for_mmdet(config) and any(key in dataset for key in WRAPPED_KEYS):
        config.default_hooks.visualization.type = 'InputVisualizationHook'
    if not makes_masks(config):
        config.test_evaluator = dict(type='CocoMetric', metric='bbox')
    point_at(config, folder or _folder_of_run(model), options)
    return config


def has_test_data(model: Path) -> bool:
    return bool(_folder_of_run(model) or os.environ.get('MMPCA_DATA'))


def fit_to_test(config: Config, dataset_meta: Mapping[str, Any]) -> None:
    """Make the config's test data mean what the model's training data meant."""
    _reuse_mask_coding(config, dataset_meta)
    fit_config_to_model(config, dataset_meta)


def _reuse_mask_coding(config: Config, dataset_meta: Mapping[str, Any]) -> None:
    """Give the test data what the user said of the training masks, unless the config says it."""
    coding = dataset_meta.get('mask_coding') or {}
    dataset = reader_of(config)
    if not coding or not str(dataset.get('type')).endswith('MaskFolderDataset'):
        return
    if coding['reduce_zero_label']:
        dataset.setdefault('reduce_zero_label', True)
    if coding['ignore_value'] is not None:
        dataset.setdefault('ignore_index', coding['ignore_value'])
    if not coding['guessed']:
        binary = 'binary' if coding['threshold'] else 'nonzero'
        by_kind = dict(
            listed=list(coding['values']), binary='inverted' if coding.get('inverted') else binary
        )
        dataset.setdefault('mask_values', by_kind.get(coding['kind'], coding['kind']))


def _folder_of_run(model: Path) -> str | None:
    """None leaves it to `MMPCA_DATA`."""
    note = model.with_name(DATA_FOLDER_FILE)
    folder = note.read_text('utf-8').strip() if note.is_file() else ''
    return folder if folder and Path(folder).is_dir() else None


def point_at(config: Config, folder: str | None, options: Mapping[str, Any]) -> None:
    """Keep the model's own kind of data set if the folder is one, since that knows the split."""
    dataset = config.test_dataloader.dataset
    reader = reader_of(config)
    reader.update(options, data_root=folder)
    is_instances = 'Instance' in str(reader.get('type')) or (
        reader is dataset and is_for_mmdet(config)
    )
    try:
        with config_scope(config):
            scope = 'mmdet' if is_instances else 'mmseg'
            if len(DATASETS.build(dict(copy.deepcopy(reader), pipeline=[], _scope_=scope))):
                return
    except (InputError, KeyError, OSError, TypeError):
        pass
    for key in set(reader) - {*ANY_FOLDER_KEYS, *options}:
        del reader[key]
    reader.update(
        type='InstanceFolderDataset' if is_instances else 'MaskFolderDataset', split='test'
    )
    for step in [] if is_instances else reader.get('pipeline', []):
        if step['type'] == 'LoadAnnotations':
            step.clear()
            step.update(type='LoadMask')


def makes_masks(config: Config) -> bool:
    """A plain detector finds only boxes."""
    return not is_for_mmdet(config) or is_two_step(config) or 'mask_head' in str(config.model)
