from types import SimpleNamespace

import pytest
from denoising_support import on_shapes
from support import train

from mmpca import cli


@pytest.fixture(scope='session')
def denoiser(shape_folder, tmp_path_factory):
    """One that has really learnt to remove noise."""
    folder = tmp_path_factory.mktemp('denoiser')
    options = {
        'model.backbone.backbone': dict(stem_channels=16, base_channels=16),
        'model.decode_head': dict(in_channels=[16, 32, 64], channels=32),
        'train_dataloader.batch_size': 4,
        'optim_wrapper.optimizer.lr': 1e-2,
    }
    config = on_shapes('denoise_pcaunet-gated_small_horse_all', shape_folder, 80, options)
    config.work_dir = str(folder)
    train(config)
    config.pop('work_dir')
    config.dump(folder / 'small.py')
    return SimpleNamespace(config=str(folder / 'small.py'), checkpoint=str(folder / 'iter_80.pth'))


@pytest.fixture(scope='session')
def noise_set(shape_folder, trained, tmp_path_factory):
    path = tmp_path_factory.mktemp('bench') / 'shapes.safetensors'
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('mmpca.benchmarking.noise.building.TUNING_PER_BIN', 1)
        cli.main(['noise-bench', 'build', str(shape_folder), '-o', str(path), '--per-bin', '4',
                  '--detector', trained.config, trained.checkpoint])  # fmt: skip
    return path
