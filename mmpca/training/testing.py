"""The config with which `mmpca test` scores a trained model."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DATASETS

from ..datasets.masks.as_binary import DenseMasks
from ..datasets.preflight import fit_config_to_model
from ..datasets.readers import INSTANCE, SEMANTIC, build_whole, our_readers, reads_training_files
from ..datasets.seen_images import TRAINED, unseen, warn
from ..modelfile.spec import MEANING_KEYS
from ..utils.config_files import CONFIG_FOLDER
from ..utils.config_parts import (
    ModelKind,
    Part,
    config_scope,
    dataset_of,
    has_object_head,
    is_for_mmdet,
    model_kind,
    readers_of,
    type_name,
)
from ..utils.errors import InputError
from ..utils.model_format import DATA_FOLDER_FILE

# A data set's options that do not depend on where its files lie.
ANY_FOLDER_KEYS = (
    *MEANING_KEYS, 'classes', 'partly_labelled', 'data_root', 'pipeline', 'test_mode',
)  # fmt: skip


def config_to_test(
    described: Config, model: Path, folder: str | None, options: Mapping[str, object]
) -> Config:
    """A whole config around a model file's own, on `folder` or else on its run's data."""
    runtime = 'detector_runtime.py' if is_for_mmdet(described) else 'default_runtime.py'
    config = Config.fromfile(CONFIG_FOLDER / '_base_' / runtime)
    config.merge_from_dict(described.to_dict())
    config.test_cfg = dict(type='TestLoop')
    sampler = dict(type='DefaultSampler', shuffle=False)
    config.test_dataloader.update(batch_size=1, num_workers=0, sampler=sampler)
    name = model.absolute().parent.name if model.stem == 'model' else model.stem
    config.work_dir = str(Path('work_dirs', name, 'test'))

    is_converted = readers_of(config, 'test')[0] is not dataset_of(config, 'test')
    if is_converted and not is_for_mmdet(config):
        config.default_hooks.visualization.type = 'InputVisualizationHook'
    config.test_evaluator.type = 'ObjectMetric' if has_object_head(config) else 'ShapeIoUMetric'
    if model_kind(config) is ModelKind.BOXES:
        config.test_evaluator = dict(type='CocoMetric', metric='bbox')
    point_at(config, folder or _folder_of_run(model), options)
    return config


def point_at(config: Config, folder: str | None, options: Mapping[str, object]) -> None:
    """Keep the model's own kind of data set if the folder is one, since that knows the split."""
    [reader, *_] = readers_of(config, 'test')
    reader.update(options, data_root=folder)
    feeds_detector = is_for_mmdet(config) and reader is dataset_of(config, 'test')
    is_instances = feeds_detector or type_name(reader) in INSTANCE
    with config_scope(config):
        if _can_read(reader, 'mmdet' if is_instances else 'mmseg'):
            return
    for key in set(reader) - {*ANY_FOLDER_KEYS, *options}:
        del reader[key]
    if has_object_head(config):
        reader['type'] = 'ObjectFolderDataset'
    elif type_name(reader) != 'ObjectFolderDataset':
        reader['type'] = 'InstanceFolderDataset' if is_instances else 'MaskFolderDataset'
    reader['split'] = 'test'
    for step in [] if is_instances else reader.get('pipeline', []):
        if type_name(step) == 'LoadAnnotations':
            step.clear()
            step.update(type='LoadMask')


def fit_to_test(
    config: Config, dataset_meta: Mapping[str, Any], is_new_folder: bool = False
) -> None:
    """Read the test data as the model's training data was read, and leave out what it has seen.

    A new folder that has no splits is scored whole.
    """
    with config_scope(config):
        fit_config_to_model(config, dataset_meta)
        for reader in our_readers(config, 'test'):
            is_test = reader.get('split', 'test') == 'test'
            if reads_training_files(config, reader):
                warn('This scores the training images, so it is no test of the model.')
            elif is_test and (is_new_folder or TRAINED in dataset_meta):
                _choose_images(config, reader, dataset_meta, is_new_folder)


def images_of_run(config: Config, model: Path) -> dict[str, list[str]]:
    """For a model that records no images: those of its run's data, if that is still here."""
    folder, readers = _folder_of_run(model), our_readers(config, 'test')
    if folder is None or not readers:
        return {}
    try:
        with config_scope(config):
            data = build_whole({**readers[0], 'data_root': folder}).data
    except InputError:
        return {}
    # A split of our making may have been another one in an earlier release.
    samples = data.train + data.val if data.is_split else data.samples
    return {TRAINED: [sample.fingerprint for sample in samples]}


def has_test_data(model: Path) -> bool:
    return bool(_folder_of_run(model) or os.environ.get('MMPCA_DATA'))


def is_folder_of_run(folder: Path, model: Path) -> bool:
    own = _folder_of_run(model)
    return own is not None and Path(own).resolve() == folder.expanduser().resolve()


def _choose_images(
    config: Config, reader: Part, dataset_meta: Mapping[str, Any], is_new_folder: bool
) -> None:
    data = build_whole(reader).data
    if type_name(reader) == 'CocoInstanceDataset':
        samples = data.samples
    else:
        reader['split'] = 'all' if is_new_folder and not data.is_split else 'test'
        samples = data.split(reader['split'])
    if reader.get('split') == 'all' and TRAINED not in dataset_meta:
        warn(
            'This model does not record the images that it was trained on. If any of them is in '
            f'{data.root}, the scores are too high: list the others in a test.txt there.'
        )
    chosen = unseen(data, samples, dataset_meta)
    if len(chosen) < len(samples):
        # This converter takes every sample of its reader, in order.
        outer = dataset_of(config, 'test')
        dataset = outer if type_name(outer) == 'MaskInstanceDataset' else reader
        asked = dataset.get('indices')
        asked = set(chosen if asked is None else range(asked) if isinstance(asked, int) else asked)
        dataset['indices'] = [index for index in chosen if index in asked]


def _can_read(reader: Part, scope: str) -> bool:
    try:
        if type_name(reader) in SEMANTIC + INSTANCE:
            return bool(build_whole(reader).samples)
        return len(DATASETS.build(dict(copy.deepcopy(reader), pipeline=[], _scope_=scope))) > 0
    except DenseMasks:  # the model will say which part is the object
        return True
    except (InputError, KeyError, OSError, TypeError):
        return False


def _folder_of_run(model: Path) -> str | None:
    """None leaves it to `MMPCA_DATA`."""
    note = model.with_name(DATA_FOLDER_FILE)
    folder = note.read_text('utf-8').strip() if note.is_file() else ''
    return folder if folder and Path(folder).is_dir() else None
