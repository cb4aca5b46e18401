"""What release 0.2.0 wrote opens, and gives the outputs that it gave then.

That release trained the models in `0.2.0/` on generated pictures. Never write these files again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import mmpca
from mmpca.cli import main

FILES = Path(__file__).with_name('0.2.0')
EXPECTED, OLDER = FILES / 'expected', FILES.with_name('0.1.0')
IMAGE = FILES / 'data/images/0.jpg'
# Another CPU rounds differently, which may move a pixel whose score is on the threshold.
STRAY_PIXELS = 3


def assert_same_mask(path, name):
    found, expected = (np.array(Image.open(each)) for each in (path, EXPECTED / f'{name}.png'))
    assert len(np.unique(expected)) > 1
    assert found.shape == expected.shape and (found != expected).sum() <= STRAY_PIXELS


@pytest.mark.parametrize(
    ('model', 'name'),
    [
        ('planned.safetensors', 'planned'),
        ('iter_48.pth', 'planned'),
        ('instant.safetensors', 'instant'),
        ('planned.onnx', 'onnx'),
    ],
)
def test_segmentors(model, name):
    main(['predict', str(FILES / model), str(IMAGE), '-o', 'out'])
    assert_same_mask('out/masks/0.png', name)


@pytest.mark.parametrize('name', ['planned.safetensors', 'planned.onnx'])
def test_classes_and_probabilities(name):
    model = mmpca.load(FILES / name)
    assert model.classes == ['ground', 'amber', 'blue']
    expected = np.load(EXPECTED / 'planned.npy')
    np.testing.assert_allclose(model.predict(IMAGE).probabilities, expected, atol=0.03)


@pytest.mark.parametrize('name', ['instance', 'two_step'])
def test_instance_models(name):
    main(['predict', str(FILES / f'{name}.safetensors'), str(OLDER / 'scene.png'), '-o', 'out'])
    assert_same_mask('out/masks/scene.png', name)
    found = json.loads(Path('out/instances/scene.json').read_text())
    for new, old in zip(found, json.loads((EXPECTED / f'{name}.json').read_text()), strict=True):
        assert new['class'] == old['class']
        assert [new['score'], *new['bbox']] == pytest.approx([old['score'], *old['bbox']], abs=1e-3)


@pytest.mark.parametrize(
    ('name', 'inputs'),
    [
        ('denoiser', [OLDER / 'noisy.png']),
        ('photo_denoiser', [FILES / 'disc.png', '--photos', FILES / 'disc.jpg']),
    ],
)
def test_denoisers(name, inputs):
    main(['denoise', str(FILES / f'{name}.safetensors'), *map(str, inputs), '-o', 'out'])
    assert_same_mask(Path('out', inputs[0].name), name)


def test_a_model_file_is_scored_on_its_data():
    main(['test', str(FILES / 'planned.safetensors'), str(FILES / 'data')])
    [scores] = Path('work_dirs').rglob('[0-9]*/[0-9]*.json')
    assert json.loads(scores.read_text())['mIoU'] == pytest.approx(0.529, abs=0.005)


def test_a_plan_resumes_from_its_checkpoint_and_ends_where_it_did():
    shutil.copytree(FILES / 'data', 'data')
    Path('run').mkdir()
    for name in ('plan.py', 'iter_48.pth'):
        shutil.copy(FILES / name, 'run')
    main(['train', 'run/plan.py', '--work-dir', 'run', '--resume'])
    before, after = (
        torch.load(f'run/iter_{step}.pth')['state_dict']['decode_head.conv_seg.weight'].numpy()
        for step in (48, 60)
    )
    expected = np.load(EXPECTED / 'step_60.npy')
    assert abs(after - expected).mean() < abs(before - expected).mean() / 10
    assert mmpca.load('run/model.safetensors').classes == ['ground', 'amber', 'blue']
