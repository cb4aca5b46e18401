from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import save, shapes

from mmpca import cli
from mmpca.denoising.denoiser import Denoiser
from mmpca.noise import salt_and_pepper
from mmpca.shape import iou
from mmpca.utils.config_files import read_config

SHAPE = shapes(1, (150, 200), seed=5)[0]
NOISY = salt_and_pepper(SHAPE, 0.08, rng=np.random.default_rng(0))


def denoise(denoiser, *arguments):
    cli.main(['denoise', denoiser.config, denoiser.checkpoint, *map(str, arguments)])


def output(name):
    return np.asarray(Image.open(f'denoised/{name}.png'))


def in_corner(mask):
    return np.pad(mask, ((1300, 20), (0, 1800)))


def test_masks_of_any_size_and_position_come_back_cleaner(denoiser):
    cases = {
        'plain': lambda mask: mask,
        'large': lambda mask: mask.repeat(8, 0).repeat(8, 1),
        'corner': in_corner,
    }
    for name, place in cases.items():
        noisy = place(NOISY).copy()
        noisy[0, -1] = True
        save(Path(f'in/{name}.png'), noisy)
    save(Path('in/empty.png'), np.zeros((30, 7), bool))
    save(Path('in/dot.png'), np.ones((1, 1), bool))
    denoise(denoiser, 'in')
    for name, place in cases.items():
        assert set(np.unique(output(name))) == {0, 255}
        assert iou(output(name) > 0, place(SHAPE)) > iou(NOISY, SHAPE) + 0.15, name
    assert np.array_equal(output('empty'), np.zeros((30, 7)))
    assert output('dot').shape == (1, 1)


def test_each_way_to_save_a_mask_gives_one_result(denoiser):
    grey = NOISY.astype(np.uint8)
    ways = {
        'bits.png': NOISY,
        'ones.png': grey,
        'bright.bmp': grey * 255,
        'deep.tif': grey * np.uint16(65535),
        'red.png': grey[:, :, None] * np.uint8([255, 0, 0]),
        'cutout.png': np.dstack([np.full((*grey.shape, 3), 90, np.uint8), grey * 255]),
        'lossy.jpg': grey * 255,
    }
    for name, pixels in ways.items():
        save(Path('in', name), pixels, quality=95)
    denoise(denoiser, 'in')
    for name in ways:
        assert np.array_equal(output(Path(name).stem), output('bits')), name


def test_bad_files_are_named_and_the_rest_is_written(denoiser, capsys):
    save(Path('in/good.png'), NOISY)
    save(Path('in/classes.png'), np.uint8([[0, 1, 2]]))
    Path('in/broken.png').write_text('no image')
    with pytest.raises(SystemExit, match='2 of 3 masks were skipped'):
        denoise(denoiser, 'in')
    messages = capsys.readouterr().err
    assert 'classes.png has 3 classes' in messages and 'broken.png' in messages
    denoise(denoiser, 'in/classes.png', '--mask-values', 'nonzero')
    assert sorted(path.name for path in Path('denoised').glob('*.png')) == [
        'classes.png',
        'good.png',
    ]


def test_the_users_masks_are_never_replaced(denoiser):
    before = save(Path('in/a.png'), NOISY).read_bytes()
    with pytest.raises(SystemExit, match='choose another --out'):
        denoise(denoiser, 'in', '-o', 'in')
    assert Path('in/a.png').read_bytes() == before


def test_a_segmentor_is_refused(trained):
    with pytest.raises(SystemExit, match='is no denoiser'):
        denoise(trained, save(Path('a.png'), NOISY))


@pytest.mark.parametrize('aligned', [False, True])
def test_framing_moves_nothing(denoiser, aligned):
    config = read_config(denoiser.config, {'test_dataloader.dataset.aligned': aligned})
    framing = Denoiser(config, None)
    seen = []
    framing.as_framed = lambda masks: seen.extend(masks) or [mask.copy() for mask in masks]
    body = np.pad(np.ones((90, 120), bool), ((900, 3), (5, 1000)))
    assert np.array_equal(framing([body])[0], body)
    assert all(120 <= len(view) < 200 for view in seen)


def test_the_stock_test_script_draws_on_the_noisy_mask(denoiser):
    cli.main(['test', denoiser.config, denoiser.checkpoint, '--show-dir', 'shown'])
    assert len(list(Path('shown').rglob('*.png'))) == 4
