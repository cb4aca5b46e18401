"""Probability maps, polygons, soft cut-outs, stacks and videos."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import mmpca
from mmpca.cli import main
from mmpca.datasets.instance_masks import decode_mask
from mmpca.objects.outlines import polygons_of
from mmpca.shape import iou

RELEASED = Path(__file__).parents[1] / 'released' / '0.1.0'
SHAPE = np.array(Image.open(RELEASED / 'shape.png'))
MASK = np.array(Image.open(RELEASED / 'expected/plain.png'))


def predict(family, *arguments):
    model = (RELEASED / f'{family}.{suffix}' for suffix in ('py', 'pth'))
    main(['predict', *map(str, (*model, *arguments))])


@given(arrays(bool, (9, 11), fill=st.nothing()), st.integers(1, 3))
def test_polygons_fill_exactly_the_mask_with_its_holes(pixels, scale):
    mask = pixels.repeat(scale, 0).repeat(scale, 1)
    filled = np.zeros_like(mask)
    for points in polygons_of(mask):
        filled |= decode_mask([points.ravel().tolist()], mask.shape)
    assert np.array_equal(filled, mask)


@pytest.mark.parametrize('kind', ['coco', 'labelme'])
@pytest.mark.parametrize(('family', 'image'), [('plain', 'shape.png'), ('mask_head', 'scene.png')])
def test_read_data_reads_the_polygons_back(kind, family, image):
    Path('set/images').mkdir(parents=True)
    shutil.copy(RELEASED / image, 'set/images')
    predict(family, 'set/images', '-o', 'set', '--outputs', kind)
    data = mmpca.read_data('set')
    [sample] = [*data.train, *data.val, *data.test]
    expected = np.array(Image.open(RELEASED / f'expected/{family}.png'))
    assert (sample.labels() != np.where(expected == 255, 1, expected)).sum() <= 3
    assert data.classes[1:] == (['foreground'] if family == 'plain' else ['disc', 'square'])
    assert 'odel-labelled' in json.dumps(
        json.loads(next(Path('set', kind).glob('*.json')).read_text())
    )


def test_probabilities_and_the_soft_cutout_agree_with_the_mask():
    predict('plain', RELEASED / 'shape.png', '--outputs', 'probabilities', 'soft-cutouts')
    probabilities = tifffile.imread('predictions/probabilities/shape.tif')
    cutout = np.array(Image.open('predictions/soft-cutouts/shape.png'))
    assert (probabilities.argmax(0) != (MASK > 0)).sum() <= 3
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-6)
    assert iou(cutout[:, :, 3] > 127, MASK > 0) > 0.95 and len(np.unique(cutout[:, :, 3])) > 20
    assert np.array_equal(cutout[:, :, :3], SHAPE * (cutout[:, :, 3:] > 0))


def test_each_slice_of_a_stack_gets_its_own_mask():
    tifffile.imwrite('stack.tif', np.stack([SHAPE[:, ::-1], SHAPE]), photometric='rgb')
    predict('plain', 'stack.tif')
    first, second = (np.array(Image.open(f'predictions/masks/stack_000{n}.png')) for n in (0, 1))
    assert (second != MASK).sum() <= 3 < (first != MASK).sum()


def test_a_video_gives_a_video_and_a_mask_for_each_frame(capsys):
    writer = cv2.VideoWriter('clip.avi', cv2.VideoWriter.fourcc(*'FFV1'), 12, (80, 64))
    for number in range(19):
        writer.write(SHAPE[:, :, ::-1] * (number % 2))
    writer.release()
    Path('broken.mp4').write_text('no video')
    for _ in range(2):
        with pytest.raises(SystemExit, match='1 of 2'):
            predict('plain', 'clip.avi', 'broken.mp4')
    assert 'Cannot read a frame of broken.mp4' in capsys.readouterr().err
    masks = [np.array(Image.open(path)) for path in sorted(Path('predictions/masks').glob('*.png'))]
    assert [iou(mask > 0, MASK > 0) > 0.99 for mask in masks] == [n % 2 for n in range(19)]
    video = cv2.VideoCapture('predictions/overlays/clip.mp4')
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (19, 12)
