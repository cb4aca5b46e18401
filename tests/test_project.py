"""The package as users install it."""

import os
import shutil
import sys

from support import REPOSITORY, python, run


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
