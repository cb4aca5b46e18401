from pathlib import Path

import numpy as np
import pytest
from denoising_support import on_shapes
from detection_support import dumped
from PIL import Image
from support import save, shapes, train

from mmpca import cli

NARROW = dict(depth=18, stem_channels=8, base_channels=8, init_cfg=None)


@pytest.mark.parametrize(
    'name',
    [
        'pcaunet_small_horse',
        'pcaunet-gated_small_horse_aligned',
        'unet_small_horse_all',
        'deeplabv3plus_small_horse_aligned',
        'mae_small_horse_aligned',
    ],
)
def test_the_small_models_train_and_test(name, shape_folder):
    config = on_shapes(f'denoise_{name}', shape_folder, 2, {'train_dataloader.batch_size': 2})
    config.train_dataloader.dataset.masks.indices = config.test_dataloader.dataset.masks.indices = 2
    runner = train(config)
    assert 0 <= runner.test()['IoU'] <= 1
    assert all(each.isfinite().all() for each in runner.model.parameters())


def test_two_steps_train_join_test_and_denoise(shape_folder):
    neck = dict(in_channels=[8, 16, 32, 64])
    segmentor = dict(backbone=NARROW, decode_head=dict(in_channels=64, num_components=8))
    models = {
        'frcnn_r50_horse': dict(backbone=NARROW, neck=neck),
        'pcaunet_r50_horse_crops': segmentor,
        'frcnn-pcaunet_r50_horse': dict(
            detector=dict(backbone=NARROW, neck=neck), segmentor=segmentor
        ),
    }
    for name, model in models.items():
        options = {'model': model, 'train_dataloader.batch_size': 1}
        config = on_shapes(f'denoise_{name}', shape_folder, 2, options)
        config.train_dataloader.dataset.masks.indices = 2
        config.test_dataloader.dataset.masks.indices = 1
        dumped(config, f'{name}.py')
    first, second, joined = (f'{name}.py' for name in models)
    checkpoints = [f'denoise_{name}/iter_2.pth' for name in list(models)[:2]]
    for step, checkpoint in zip((first, second), checkpoints, strict=True):
        cli.main(['train', step])
        cli.main(['test', step, checkpoint])
    cli.main(['join', joined, *checkpoints, '-o', 'joined.pth'])
    cli.main(['test', joined, 'joined.pth'])
    cli.main(['denoise', joined, 'joined.pth', str(save(Path('a.png'), shapes(1, (70, 90))[0]))])
    assert np.asarray(Image.open('denoised/a.png')).shape == (70, 90)
