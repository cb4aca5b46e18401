"""The rules of the layout, the shipped configs, and the package as users install it."""

import os
import re
import shutil
import sys

import numpy as np
import pytest
from mmengine.config import Config
from mmengine.dataset import Compose
from mmseg.registry import MODELS
from support import CONFIGS, REPOSITORY, python, run

from mmpca.datasets import MaskFolderDataset


@pytest.mark.parametrize(
    ('name', 'millions'),
    [('pcaunet_r50_horse', 24), ('pcaunet_r50_horse_paper', 24), ('pcaunet-att_r50_horse', 40)],
)
def test_models_have_the_sizes_of_the_papers_table_3(name, millions):
    model = MODELS.build(Config.fromfile(CONFIGS / f'{name}.py').model)
    assert round(sum(parameter.numel() for parameter in model.parameters()) / 1e6) == millions
    assert model.decode_head.basis.components.shape == (64, 32 * 32)


@pytest.mark.parametrize('path', sorted(CONFIGS.glob('*.py')), ids=lambda path: path.stem)
def test_each_config_has_working_pipelines_and_never_validates_on_test(path, shape_folder):
    config = Config.fromfile(path)
    assert config.get('val_dataloader') is None
    if 'frcnn' in path.stem or 'crops' in path.stem:
        return  # the tests of mmpca.detection train them
    sample = MaskFolderDataset(str(shape_folder)).get_data_info(0)
    packed = Compose(config.train_dataloader.dataset.pipeline)(dict(sample, seg_fields=[]))
    assert packed['inputs'].shape[1:] == packed['data_samples'].gt_sem_seg.shape
    assert 1 in np.unique(packed['data_samples'].gt_sem_seg.data)
    packed = Compose(config.test_dataloader.dataset.pipeline)(dict(sample, seg_fields=[]))
    assert packed['data_samples'].gt_sem_seg.shape == (64, 80)


def test_links_in_the_docs_lead_to_files():
    pages = [*REPOSITORY.glob('*.md'), *REPOSITORY.glob('docs/*.md')]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r'\]\((?!http|#)([^)#]+)', page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_wheel_trains_and_predicts_outside_the_checkout(tmp_path, shape_folder):
    source, site = tmp_path / 'source', tmp_path / 'site'
    for folder in ('mmpca', 'configs'):
        shutil.copytree(REPOSITORY / folder, source / folder)
    for name in ('setup.py', 'pyproject.toml', 'README.md'):
        shutil.copy(REPOSITORY / name, source)
    run(sys.executable, '-m', 'pip', 'install', '--no-deps', '--no-index', '--no-build-isolation',
        '--target', site, source)  # fmt: skip
    shutil.rmtree(source)
    script = f"""
import mmpca.cli, mmpca.datasets.horse as horse
assert mmpca.__file__.startswith({str(site)!r}) and horse.TRAIN_LIST.is_file()
mmpca.cli.main(['train', 'pcaunet_tiny_synthetic', '--cfg-options', 'train_cfg.max_epochs=1',
                'train_dataloader.dataset.count=12', 'custom_hooks.0.perturbations=1'])
mmpca.cli.main(['predict', 'pcaunet_tiny_synthetic', 'work_dirs/pcaunet_tiny_synthetic/epoch_1.pth',
                {str(shape_folder / 'images')!r}])
"""
    python('-c', script, env={**os.environ, 'PYTHONPATH': str(site)})
    assert len(list(tmp_path.glob('predictions/masks/*.png'))) == 42
