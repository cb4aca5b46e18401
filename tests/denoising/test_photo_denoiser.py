"""`denoise --photos`, with a model that release 0.2.0 trained."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from planning_support import discs, write_set
from support import REPOSITORY, save

from mmpca.cli import main
from mmpca.noise.segmenter import segmenter_noise
from mmpca.shape import iou

MODEL = REPOSITORY / 'tests/released/0.2.0/photo_denoiser.safetensors'


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    root = write_set(tmp_path_factory.mktemp('data'), discs(2, (64, 64), 16))
    truth = np.array(Image.open(root / 'masks/0.png')) > 0
    model, photos = str(MODEL), str(root / 'images')
    return SimpleNamespace(root=root, model=model, photos=photos, truth=truth)


def mended(run, mask, name='0'):
    save(Path(f'in/{name}.png'), mask.astype(np.uint8) * 255)
    main(['denoise', run.model, 'in', '--photos', run.photos])
    return np.array(Image.open(f'denoised/{name}.png')) > 0


def test_the_photo_mends_a_smooth_but_wrong_outline(run):
    shifted = np.roll(run.truth, 4, axis=1)
    assert iou(mended(run, shifted, '0_pred'), run.truth) > iou(shifted, run.truth) + 0.03


def test_a_good_mask_keeps_its_size_and_its_detail(run):
    large = np.kron(run.truth, np.ones((3, 3), bool))
    assert iou(mended(run, large), large) > 0.98


def test_a_mask_with_no_photo_or_of_another_frame_is_named(run, capsys):
    for name, mask in ('0', run.truth), ('1', run.truth[:40]), ('stray', run.truth):
        save(Path(f'in/{name}.png'), mask.astype(np.uint8) * 255)
    with pytest.raises(SystemExit, match='2 of 3 masks were skipped'):
        main(['denoise', run.model, 'in', '--photos', run.photos])
    errors = capsys.readouterr().err
    assert 'stray.png has no photo' in errors and '1.jpg is 64×64, but its mask is 64×40' in errors


def test_masks_may_lie_beside_their_photos(run):
    shutil.copytree(run.photos, 'both')
    save(Path('both/0_mask.png'), run.truth.astype(np.uint8) * 255)
    main(['denoise', run.model, 'both/0_mask.png', '--photos', 'both'])
    assert iou(np.array(Image.open('denoised/0_mask.png')) > 0, run.truth) > 0.95


def test_each_wrong_use_names_the_right_one(run, denoiser):
    masks = str(run.root / 'masks')
    for arguments, message in [
        (['predict', run.model, run.photos], 'mmpca denoise MODEL'),
        (['denoise', run.model, masks], 'add --photos'),
        (['denoise', denoiser.config, denoiser.checkpoint, masks, '--photos', run.photos], 'leave'),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(arguments)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24)), st.integers(0, 2**16))
def test_the_noise_takes_any_mask_and_follows_its_seed(mask, seed):
    grey = np.random.default_rng(0).integers(0, 256, mask.shape, np.uint8)
    first, second = (segmenter_noise(mask, grey, np.random.default_rng(seed)) for _ in range(2))
    assert first.dtype == bool and first.shape == mask.shape and np.array_equal(first, second)
