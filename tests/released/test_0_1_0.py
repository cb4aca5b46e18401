"""What release 0.1.0 wrote opens, and gives the outputs that it gave then.

That release trained the models in `0.1.0/` on generated pictures. Never write these files again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmpca.cli import main
from mmpca.shape import ShapeBasis

FILES = Path(__file__).with_name('0.1.0')
EXPECTED = FILES / 'expected'
# Another CPU rounds differently, which may move a pixel whose score is on the threshold.
STRAY_PIXELS = 3


def run(command, family, image, *flags):
    model = (FILES / f'{family}.{suffix}' for suffix in ('py', 'pth'))
    main([command, *map(str, model), str(FILES / image), '-o', 'out', *flags])


def assert_same_mask(path, family):
    found, expected = (np.array(Image.open(each)) for each in (path, EXPECTED / f'{family}.png'))
    assert len(np.unique(expected)) > 1
    assert found.shape == expected.shape and (found != expected).sum() <= STRAY_PIXELS


@pytest.mark.parametrize('family', ['plain', 'fused'])
def test_segmentors(family):
    run('predict', family, 'shape.png')
    assert_same_mask('out/masks/shape.png', family)


@pytest.mark.parametrize('family', ['two_step', 'mask_head'])
def test_instance_models(family):
    upgrade = ['--cfg-options', 'model.margin=0'] * (family == 'two_step')  # as in CHANGELOG.md
    run('predict', family, 'scene.png', *upgrade)
    assert_same_mask('out/masks/scene.png', family)
    found = json.loads(Path('out/instances/scene.json').read_text())
    expected = json.loads((EXPECTED / f'{family}.json').read_text())
    for new, old in zip(found, expected, strict=True):
        assert new['class'] == old['class']
        assert [new['score'], *new['bbox']] == pytest.approx([old['score'], *old['bbox']], abs=1e-3)


def test_the_gated_denoiser():
    run('denoise', 'gated', 'noisy.png')
    assert_same_mask('out/noisy.png', 'gated')


def test_the_basis_file():
    mask = np.array(Image.open(EXPECTED / 'plain.png')) > 0
    coefficients = ShapeBasis.load(FILES / 'basis.safetensors').encode(mask)
    np.testing.assert_allclose(coefficients, np.load(EXPECTED / 'coefficients.npy'), atol=1e-5)


def test_the_noise_set():
    main(['noise-bench', 'run', str(FILES / 'noise_set.safetensors'), '-o', 'out'])
    for setting, expected in json.loads((EXPECTED / 'noise_set.json').read_text()).items():
        found = json.loads(Path('out', setting, 'results.json').read_text())
        assert {method: scores['bins'] for method, scores in found.items()} == expected
