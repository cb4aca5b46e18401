from pathlib import Path

import numpy as np
import pytest
from denoising_support import on_shapes
from detection_support import dumped
from PIL import Image
from support import save, shapes, train

from mmpca import cli

NARROW = dict(depth=18, stem_channels=8, base_channels=8, init_cfg=None)


SMALL = {
    'pcaunet_small_horse': {'backbone': NARROW, 'decode_head.in_channels': 32},
    'unet_small_horse_all': {
        'backbone.base_channels': 8,
        'decode_head': dict(in_channels=8, channels=8),
    },
    'deeplabv3plus_small_horse_aligned': {
        'backbone': NARROW,
        'decode_head': dict(in_channels=32, channels=16, c1_in_channels=8, c1_channels=8),
    },
    'mae_small_horse_aligned': {
        'backbone': dict(embed_dims=24, num_layers=1),
        'decode_head': dict(in_channels=24, channels=32, num_layers=1),
    },
}


@pytest.mark.parametrize('name', SMALL)
def test_the_studys_networks_learn_to_beat_their_input(name, shape_folder):
    options = {f'model.{key}': value for key, value in SMALL[name].items()}
    options |= {'train_dataloader.batch_size': 2, 'optim_wrapper.optimizer.lr': 2e-2}
    config = on_shapes(f'denoise_{name}', shape_folder, 40, options)
    for loader in (config.train_dataloader, config.test_dataloader):
        loader.dataset.noises = [dict(type='SaltAndPepperNoise', strength=0.6)]
    assert train(config).test()['IoU'] > 0.6  # the input has 0.4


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
