"""The rules that hold for all configs, packaged or kept for a benchmark."""

import ast
import re
import shlex

import numpy as np
import pytest
from mmengine.dataset import Compose
from support import ALL_CONFIGS, CONFIGS, count_parameters, load_config

from mmpca.cli.options import command_parser
from mmpca.datasets import MaskFolderDataset
from mmpca.utils.config_files import packaged_configs, read_config

MAX_CHAIN = 3
OURS = [name for name, path in ALL_CONFIGS.items() if path.parent.name != 'swaps']
JOINED = [name for name in OURS if re.search('frcnn-.*pcaunet', name)]
SEMANTIC = [
    name
    for name in OURS
    if ALL_CONFIGS[name].parent == CONFIGS and not re.search('frcnn|crops', name)
]


def bases_of(path):
    """The files of ours that a config inherits directly. `mmseg::` paths are MMSeg's."""
    for node in ast.parse(path.read_text(encoding='utf-8')).body:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], 'id', None) == '_base_':
            names = ast.literal_eval(node.value)
            return [(path.parent / name).resolve() for name in names if '::' not in name]
    return []


def chains_from(path):
    return [[path, *chain] for base in bases_of(path) for chain in chains_from(base)] or [[path]]


def test_inheritance_is_shallow_and_only_bases_are_inherited():
    chains = [chain for path in ALL_CONFIGS.values() for chain in chains_from(path)]
    assert [chain for chain in chains if len(chain) > MAX_CHAIN] == []
    inherited = {path for chain in chains for path in chain[1:]}
    assert inherited & set(ALL_CONFIGS.values()) == set()
    assert set(CONFIGS.glob('_base_/**/*.py')) - inherited == set()


def test_the_table_lists_each_packaged_config_once():
    rows = (CONFIGS / 'README.md').read_text(encoding='utf-8').splitlines()
    cells = [row.split('|')[1] for row in rows if row.startswith('| `')]
    assert sorted(re.findall('`(.*?)`', ' '.join(cells))) == sorted(packaged_configs())


def splits_in(settings):
    if not isinstance(settings, dict):
        return []
    named = [settings[key] for key in ('split', 'ann_file') if key in settings]
    return named + [split for value in settings.values() for split in splits_in(value)]


@pytest.mark.parametrize('name', OURS)
def test_training_never_sees_the_test_split(name):
    config = load_config(name)
    assert config.get('val_dataloader') is None
    train_set, test_set = config.train_dataloader.dataset, config.test_dataloader.dataset
    assert (*splits_in(train_set), *splits_in(test_set)) in [
        ('train', 'test'),
        ('annotations/instances_train2017.json', 'annotations/instances_val2017.json'),
    ]
    assert train_set.type == test_set.type
    assert train_set.get('masks', {}).get('type') == test_set.get('masks', {}).get('type')
    assert train_set.get('aligned') == test_set.get('aligned')


@pytest.mark.parametrize('name', SEMANTIC)
def test_the_pipelines_keep_images_and_labels_together(name, shape_folder):
    config = load_config(name)
    sample = MaskFolderDataset(str(shape_folder)).get_data_info(0)
    packed = Compose(config.train_dataloader.dataset.pipeline)(dict(sample, seg_fields=[]))
    assert packed['inputs'].shape[1:] == packed['data_samples'].gt_sem_seg.shape
    assert 1 in np.unique(packed['data_samples'].gt_sem_seg.data)
    packed = Compose(config.test_dataloader.dataset.pipeline)(dict(sample, seg_fields=[]))
    assert packed['data_samples'].gt_sem_seg.shape == (64, 80)


def config_of_step(arguments):
    parser = command_parser('train', None)
    parser.add_argument('config')
    parser.add_argument('--work-dir')
    step = parser.parse_args(shlex.split(arguments))
    return read_config(step.config, step.cfg_options)


@pytest.mark.parametrize('name', JOINED)
def test_a_joined_config_fits_the_two_steps_that_it_names(name):
    config = load_config(name)
    first, second = map(config_of_step, config.steps)
    assert first.train_dataloader == config.train_dataloader
    assert ('Flycatcher' in str(second.train_dataloader)) == ('bird' in name)

    # Neither the initial weights nor the test settings decide whether a checkpoint fits.
    for detector in (first.model, config.model.detector):
        del detector.backbone['init_cfg'], detector['test_cfg']
    assert config.model.detector == first.model
    joined = config.model.segmentor
    for part in ('data_preprocessor', 'backbone', 'decode_head'):
        assert joined[part].to_dict().items() <= second.model[part].to_dict().items()
    assert joined.decode_head.get('attention') == second.model.decode_head.get('attention')


@pytest.mark.parametrize(
    ('name', 'millions'),
    [
        ('pcaunet_r50_horse', 24),
        ('pcaunet_r50_horse_paper', 24),
        ('pcaunet-att_r50_horse', 40),
        ('unet_horse', 126),
        ('deeplabv3_r50-d8_horse', 42),
        ('mae_vit-b_horse', 114),
        ('maskrcnn-v2_r50_horse', 46),
        ('denoise_pcaunet_r50_horse', 24),
        ('denoise_pcaunet-att_r50_horse', 40),
        ('denoise_unet_horse', 126),
        ('denoise_deeplabv3plus_r50-d8_horse', 42),
        ('denoise_mae_vit-b_horse', 114),
    ],
)
def test_models_have_the_sizes_of_the_papers_table_3(name, millions):
    assert count_parameters(load_config(name)) / 1e6 == pytest.approx(millions, rel=0.02)
