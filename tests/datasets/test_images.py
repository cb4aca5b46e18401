"""Images of any depth and number of bands, from the file to the network."""

import sys

import cv2
import numpy as np
import pytest
import tifffile
import torch
from data_support import SCENES, SIZE, labels_of_scene, photo_of_scene, write, write_pairs
from hypothesis import given
from hypothesis import strategies as st
from mmengine.dataset import pseudo_collate
from mmseg.apis import inference_model
from PIL import Image
from support import make_runner, noise_photo, save, tiny_config, train
from timm.models import adapt_input_conv

from mmpca import InputError
from mmpca.datasets import JitterColour, MaskFolderDataset, RandomWindow, ResizeLongSide
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import Raster, read_header, read_photo, read_pixels
from mmpca.datasets.preflight import fit_config_to_data, fit_config_to_model
from mmpca.datasets.reading import read_data

LOAD = [dict(type='LoadImageFromFile'), dict(type='LoadMask')]


def tiff_folder(root, pixels_of, **options):
    write(write_pairs(root, 'images/s{i}.tif') / 'test.txt', 's6\ns7')
    for index in SCENES:
        tifffile.imwrite(root / f'images/s{index}.tif', pixels_of(index), **options)
    return root


def bands_of_scene(index, count):
    return np.dstack([photo_of_scene(index)] * 6)[:, :, :count].astype(np.uint16) * 16


@given(
    bands=st.integers(1, 16),
    dtype=st.sampled_from(['u1', '>u2', 'i2', 'f4']),
    layout=st.sampled_from(['default', 'contig', 'separate', 'ome']),
    compression=st.sampled_from([None, 'lzw', 'zlib']),
)
def test_a_tiff_keeps_its_stored_values(tmp_path_factory, bands, dtype, layout, compression):
    path = tmp_path_factory.mktemp('tiff') / 'a.tif'
    pixels = (np.random.default_rng(0).random((20, 30, bands)) * 250).astype(dtype)
    stored = pixels.transpose(2, 0, 1) if layout in ('separate', 'ome') else pixels
    options = {
        'default': {},
        'ome': dict(ome=True, photometric='minisblack', metadata=dict(axes='CYX')),
    }.get(layout, dict(planarconfig=layout if bands > 1 else None, photometric='minisblack'))
    tifffile.imwrite(
        path, stored.squeeze(), compression=compression, **options if bands > 1 else {}
    )
    assert np.array_equal(read_pixels(path), pixels) and read_header(path).size == (20, 30)


def test_a_16_bit_colour_png_keeps_its_low_byte(tmp_path):
    pixels = noise_photo(SIZE).astype(np.uint16) * 13
    cv2.imwrite(str(tmp_path / 'a.png'), pixels[:, :, ::-1])
    assert np.array_equal(read_pixels(tmp_path / 'a.png'), pixels)


def test_a_tiffs_real_opacity_is_no_band(tmp_path):
    alpha = np.uint8(labels_of_scene(0) > 0) * 255
    path = save(tmp_path / 'a.tif', np.dstack([noise_photo(SIZE), alpha]))
    assert np.array_equal(read_photo(path), noise_photo(SIZE))


@pytest.mark.parametrize(
    'store',
    [
        lambda grey: grey.astype(np.uint16) * 16 + 900,
        lambda grey: grey.astype(np.int16) * 8 - 1000,
        lambda grey: np.where(np.eye(*SIZE), np.nan, grey / np.float32(900)),
        lambda grey: np.where(np.eye(*SIZE) * np.eye(*SIZE)[::-1], 65535, grey).astype(np.uint16),
    ],
    ids=['12-bit', 'signed', 'float with gaps', 'hot pixel'],
)
def test_deep_images_reach_the_network_with_their_contrast(tmp_path, store):
    tiff_folder(tmp_path, lambda index: store(photo_of_scene(index)[:, :, 0]))
    sample = MaskFolderDataset(str(tmp_path), 'test', pipeline=LOAD)[0]
    image, labels = sample['img'], sample['gt_seg_map']
    assert image.shape == (*SIZE, 3) and 0 <= image.min() < image.max() <= 255.001
    assert image[labels == 1].mean() - image[labels == 0].mean() > 100


def test_the_range_is_learnt_from_the_training_split_alone(tmp_path):
    tiff_folder(tmp_path, lambda index: bands_of_scene(index, 5) * np.uint16(1 + 9 * (index > 5)))
    assert max(read_data(tmp_path).photo_coding.high) < 4096


@pytest.mark.parametrize(
    ('coding', 'pixels', 'message'),
    [
        (ImageCoding(6, '8-bit'), np.zeros((2, 2, 3), 'u1'), 'x has 3 channels.*takes 6'),
        (ImageCoding(3, '8-bit'), np.full((2, 2), 4000, 'u2'), 'up to 4000.*8-bit'),
        (ImageCoding(1, 'integer', [0], [4095]), np.zeros((2, 2), 'u1'), 'uint8.*integer'),
    ],
)
def test_an_image_unlike_the_training_images_is_refused(coding, pixels, message):
    with pytest.raises(InputError, match=message):
        coding.encode(pixels, 'x')


def test_images_of_two_kinds_are_named(tmp_path):
    tiff_folder(tmp_path, lambda index: bands_of_scene(index, 5 if index == 3 else 6))
    with pytest.raises(InputError, match=r's0\.tif has 6 channels.*s3\.tif has 5'):
        read_data(tmp_path)


def test_a_stack_is_slices_that_stay_in_one_split(tmp_path):
    write_pairs(tmp_path, 'images/s{i}.tif', 'masks/s{i}.tif')
    for index in SCENES:
        for folder, make in (('images', photo_of_scene), ('masks', labels_of_scene)):
            first, *others = (Image.fromarray(make(index + page)) for page in range(3))
            first.save(tmp_path / folder / f's{index}.tif', save_all=True, append_images=others)
    data = read_data(tmp_path)
    assert len(data.samples) == 24
    splits = [{s.path for s in data.split(name)} for name in ('tune_train', 'tune_val', 'test')]
    assert sum(map(len, splits)) == 8
    sample = MaskFolderDataset(str(tmp_path), 'test', pipeline=LOAD)[2]
    scene = int(data.test[0].name[1]) + 2
    assert np.array_equal(sample['gt_seg_map'], labels_of_scene(scene))
    assert np.array_equal(sample['img'][:, :, ::-1], photo_of_scene(scene))
    with pytest.raises(InputError, match='stack of 3 pages'):
        read_photo(data.test[0].path)
    save(tmp_path / 'masks/s0.tif', labels_of_scene(0))
    with pytest.raises(InputError, match=r'number of pages.*s0\.tif has 3'):
        read_data(tmp_path)


def test_grey_pages_with_one_mask_are_bands(tmp_path):
    data = read_data(
        tiff_folder(tmp_path, lambda index: bands_of_scene(index, 6).transpose(2, 0, 1))
    )
    assert np.array_equal(data.test[0].photo(), bands_of_scene(6, 6))
    assert data.photo_coding.bands == 6 and data.photo_coding.pages_of(data.test[0].path) == [None]


def test_an_orientation_in_xmp_turns_both_the_size_and_the_pixels(tmp_path):
    path = save(tmp_path / 'a.jpg', noise_photo(SIZE), xmp=b'<x tiff:Orientation="6"/>')
    assert read_header(path).size == read_photo(path).shape[:2] == SIZE[::-1]


def test_heic_is_read_or_its_codec_is_named(tmp_path, monkeypatch):
    pytest.importorskip('pillow_heif').register_heif_opener()
    write(write_pairs(tmp_path, 'images/s{i}.HEIC', scenes=(0, 1)) / 'test.txt', 's1')
    assert read_data(tmp_path).test[0].photo().shape == (*SIZE, 3)
    monkeypatch.setitem(sys.modules, 'pillow_heif', None)
    with pytest.raises(InputError, match=r's0\.HEIC.*pip install pillow-heif'):
        read_photo(tmp_path / 'images/s0.HEIC')


@pytest.mark.parametrize('share', [0.001, 0.3, 0.9])
@pytest.mark.parametrize('compression', [None, 'lzw'])
def test_a_truncated_tiff_is_named(tmp_path, share, compression):
    path = tmp_path / 'a.tif'
    tifffile.imwrite(path, noise_photo(SIZE), compression=compression)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r'a\.tif.*truncated'):
        read_pixels(path)


@given(bands=st.integers(2, 16))
def test_transforms_treat_every_band_alike(bands):
    grey = noise_photo(SIZE)[:, :, :1].astype(np.float32)
    sample = dict(img=grey.repeat(bands, 2))
    for step in (ResizeLongSide(50), RandomWindow((48, 48), outside_colour=(9, 9, 9))):
        sample = step(sample)
    assert sample['img'].shape == (48, 48, bands) and np.ptp(sample['img'], axis=2).max() < 8
    jittered = JitterColour()(sample.copy())['img']
    assert np.corrcoef(jittered[:, :, -1].ravel(), sample['img'][:, :, 0].ravel())[0, 1] > 0.9


def test_six_bands_and_three_classes_train_and_test_with_no_option(tmp_path):
    root = tiff_folder(tmp_path / 'data', lambda index: bands_of_scene(index, 6))
    pretrained = torch.randn(8, 3, 7, 7)
    torch.save({'conv1.weight': pretrained}, 'rgb.pth')
    options = {
        'model.backbone.init_cfg': dict(_delete_=True, type='Pretrained', checkpoint='rgb.pth'),
        'model.backbone.frozen_stages': 0,
        'model.backbone.deep_stem': False,
    }
    config = tiny_config(root, 'run', options)
    fit_config_to_data(config)
    runner = train(config)
    first = runner.model.backbone.conv1.weight
    assert torch.allclose(first, adapt_input_conv(6, pretrained), atol=0.05)
    assert not torch.equal(first, adapt_input_conv(6, pretrained))
    meta = torch.load('run/epoch_1.pth')['meta']['dataset_meta']
    assert ImageCoding(**meta['photo_coding']) == read_data(root).photo_coding
    runner.model.cfg = config
    found = inference_model(runner.model.eval(), str(root / 'images/s6.tif'))
    [expected] = runner.model.test_step(pseudo_collate([runner.test_dataloader.dataset[0]]))
    assert torch.allclose(found.seg_logits.data, expected.seg_logits.data, atol=1e-4)

    # Brighter images elsewhere are still scaled as the training images were.
    other = tiff_folder(tmp_path / 'other', lambda index: bands_of_scene(index, 6) * np.uint16(2))
    config = tiny_config(other, 'test', options | {'model.decode_head.num_classes': 3})
    config.load_from = 'run/epoch_1.pth'
    fit_config_to_model(config, meta)
    tester = make_runner(config)
    assert tester.test()['IoU'] != runner.test()['IoU']
    assert tester.test_dataloader.dataset.metainfo['photo_coding'] == meta['photo_coding']


def sparse_field(index):
    """Bright objects on a dim ground, as in fluorescence."""
    return noise_photo(SIZE, index)[:, :, 0] // 32 + 4 + 200 * np.uint8(labels_of_scene(index) == 1)


@pytest.mark.parametrize('scene', [lambda index: photo_of_scene(index)[:, :, 0], sparse_field])
@pytest.mark.parametrize(('trained', 'given'), [(16, 257), (257, 16), (0.004, 1.0)])
def test_values_on_another_scale_are_refused(tmp_path, scene, trained, given):
    def stored(index, factor):
        return np.atleast_3d(scene(index)) * (np.uint16 if factor > 1 else np.float32)(factor)

    coding = read_data(tiff_folder(tmp_path, lambda index: stored(index, trained))).photo_coding
    with pytest.raises(InputError, match=r'x holds values up to.*scale the image'):
        coding.check_range(Raster(stored(7, given)), 'x')
    usual = stored(7, trained)
    with_bead, padded = usual.copy(), np.pad(usual, ((0, 99), (0, 0), (0, 0)))
    with_bead[:4, :4] = 65535 - noise_photo((4, 4))[:, :, :1].astype(int)
    for pixels in (usual, usual[20:, :30], with_bead, padded, usual * 0):
        coding.check_range(Raster(pixels))
    other = tiff_folder(tmp_path / 'other', lambda i: stored(i, given if i == 6 else trained))
    assert 's6.tif are far from those of the training images' in read_data(other).problems[-1]


def test_a_model_of_8_bit_images_refuses_14_bits_but_takes_16():
    photo = noise_photo(SIZE).astype(np.uint16)
    ImageCoding().check_range(Raster(photo * np.uint16(257)))
    with pytest.raises(InputError, match='8-bit'):
        ImageCoding().check_range(Raster(photo * np.uint16(64)))
