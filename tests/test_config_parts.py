from pathlib import Path

import pytest
from data_support import write_coco
from mmengine.dataset import ConcatDataset, RepeatDataset
from support import CONFIGS, load_config

from mmpca.datasets import MaskFolderDataset
from mmpca.datasets.preflight import fit_config_to_data
from mmpca.utils.config_files import read_config, users_keys
from mmpca.utils.config_parts import (
    InputKind,
    ModelKind,
    input_kind,
    model_kind,
    readers_of,
    steps_of,
    unwrap_dataset,
)


@pytest.mark.parametrize(
    ('name', 'model', 'given'),
    [
        ('pcaunet_r50_horse', ModelKind.SEMANTIC, InputKind.IMAGE),
        ('pcaunet_r50_horse_crops', ModelKind.SEMANTIC, InputKind.CROP),
        ('denoise_pcaunet_r50_horse', ModelKind.SEMANTIC, InputKind.MASK),
        ('frcnn_r50_horse', ModelKind.BOXES, InputKind.IMAGE),
        ('maskrcnn-pca_r50_horse', ModelKind.INSTANCES, InputKind.IMAGE),
        ('denoise_frcnn-pcaunet_r50_horse', ModelKind.TWO_STEP, InputKind.MASK),
    ],
)
def test_the_kind_of_a_config(name, model, given):
    config = load_config(name)
    assert (model_kind(config), input_kind(config)) == (model, given)


def test_a_mask_head_that_is_turned_off_makes_no_masks():
    config = load_config('maskrcnn-pca_r50_horse', {'model.roi_head.mask_head': None})
    assert model_kind(config) is ModelKind.BOXES


def test_wrappers_are_opened_in_configs_and_in_built_data_sets(shape_folder):
    config = load_config('frcnn_r50_horse')
    inner = config.train_dataloader.dataset
    config.train_dataloader.dataset = dict(
        type='RepeatDataset', dataset=dict(type='ConcatDataset', datasets=[inner, inner])
    )
    assert unwrap_dataset(config.train_dataloader.dataset) == [inner, inner]
    assert readers_of(config, 'train', 'val') == [inner.masks, inner.masks]
    assert steps_of(config.train_dataloader.dataset) == inner.pipeline
    built = MaskFolderDataset(str(shape_folder))
    assert unwrap_dataset(RepeatDataset(built, 2)) == [built]
    assert unwrap_dataset(ConcatDataset([built, built])) == [built, built]


STATED = 'model = dict(decode_head=dict(num_classes=2))'


@pytest.mark.parametrize(
    ('own', 'base', 'expected'),
    [(STATED, '', 2), ('', STATED, 2), ('# num_classes is left to the data', '', 3)],
)
def test_num_classes_follows_the_data_unless_a_file_of_the_users_sets_it(own, base, expected):
    write_coco(Path('data'))
    Path('_base_').mkdir()
    packaged = (CONFIGS / 'pcaunet_r50_custom.py').as_posix()
    Path('_base_/mine.py').write_text(f'_base_ = [{packaged!r}]\n{base}')
    Path('my.py').write_text(f"_base_ = ['_base_/mine.py']\n{own}")
    config = read_config('my.py')
    fit_config_to_data(config, users_keys(Path('my.py')))
    assert config.model.decode_head.num_classes == expected
