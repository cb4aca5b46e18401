"""A scene keeps the training zoom, a photo is shrunk, and `test` gives the masks of `predict`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from PIL import Image
from support import save

import mmpca
from mmpca import InputError
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import Georeference, Header, PixelSize, read_photo
from mmpca.engine.loading import build_model
from mmpca.engine.scale import input_size
from mmpca.modelfile.checkpoint import write_model_file
from mmpca.modelfile.spec import ModelSpec
from mmpca.shape import iou
from mmpca.shape.masks import resize

TILES = ImageCoding(sizes=[(512, 512)] * 3)
MAPS = replace(TILES, pixel_size=0.5)
FRAMES = ImageCoding(sizes=[(360, 480)] * 3)
PHOTOS = ImageCoding(sizes=[(200, 300), (500, 375), (600, 800)])
ON_THE_MAP = dict(georeference=Georeference(None, None))


def metres(side):
    return dict(pixel_size=PixelSize(side, side, 'm'))


@pytest.mark.parametrize(
    ('long_side', 'coding', 'size', 'declared', 'scale', 'expected'),
    [
        (384, TILES, (600, 300), {}, None, (384, 192)),
        (384, TILES, (6144, 6144), ON_THE_MAP, None, (4608, 4608)),
        (384, TILES, (6144, 6144), {}, 'scene', (4608, 4608)),
        (384, TILES, (6144, 6144), ON_THE_MAP, 'photo', (384, 384)),
        (384, TILES, (1000, 500), {}, 0.5, (500, 250)),
        (384, MAPS, (4000, 4000), metres(0.25), None, (1500, 1500)),
        (384, MAPS, (2048, 2048), metres(0.125), None, (384, 384)),
        (384, MAPS, (128, 128), metres(0.5), None, (96, 96)),
        (None, MAPS, (900, 900), metres(0.6), None, (900, 900)),
        (None, MAPS, (900, 900), metres(1.5), None, (2700, 2700)),
        (None, TILES, (6144, 6144), {}, None, (6144, 6144)),
        (None, PHOTOS, (3000, 4000), {}, 'photo', (375, 500)),
        (384, PHOTOS, (3000, 4000), {}, None, (288, 384)),
        (384, PHOTOS, (6000, 8000), dict(from_camera=True), None, (288, 384)),
        (384, FRAMES, (720, 1280), {}, None, (216, 384)),
        (384, FRAMES, (3000, 4000), dict(from_camera=True), None, (288, 384)),
        (384, ImageCoding(), (6144, 6144), {}, None, (384, 384)),
    ],
)
def test_the_size_that_the_network_sees(long_side, coding, size, declared, scale, expected):
    assert input_size(long_side, coding, Header(size, 1, **declared), scale, 'a.tif') == expected


@pytest.mark.parametrize(
    ('coding', 'size', 'declared'),
    [
        (TILES, (1024, 1536), {}),
        (TILES, (3000, 4000), dict(from_camera=True)),  # a drone's photo may have been tiled
        (FRAMES, (360, 4800), {}),
        (FRAMES, (3600, 4800), {}),  # the frames may as well be tiles
        (PHOTOS, (9000, 9000), {}),
        (MAPS, (900, 900), metres(30)),
    ],
)
def test_where_it_cannot_be_told_it_stops_and_names_the_option(coding, size, declared):
    with pytest.raises(InputError, match=r'a\.tif.*--scale scene.*--scale photo'):
        input_size(384, coding, Header(size, 1, **declared), None, 'a.tif')


def scaling_model(trained, sizes, head=None, precision='float32'):
    """The trained model, as if it had seen images of `sizes` resized to its 80 pixels."""
    config = Config.fromfile(trained.config)
    config.test_dataloader.dataset.pipeline.insert(1, dict(type='ResizeLongSide', size=80))
    config.default_hooks.precision.precision = precision
    model = build_model(config, trained.checkpoint)
    meta = model.dataset_meta | {'image_fingerprints': [], 'validation_fingerprints': []}
    meta['photo_coding']['sizes'] = [sizes] * 3
    if head:
        config.model.type, config.model.decode_head = 'EncoderDecoder', head
        model = build_model(config, None)
        torch.nn.init.normal_(model.decode_head.conv_seg.weight)
    write_model_file(Path('model.safetensors'), model, ModelSpec.from_config(config, meta, model))
    return mmpca.load('model.safetensors')


def masks_of_test(images, **options):
    for name, image in images.items():
        save(Path(f'data/images/{name}.png'), image)
        save(Path(f'data/masks/{name}.png'), image[:, :, 0] > np.median(image[:, :, 0]))
    mmpca.test('model.safetensors', 'data', out='out', mask_values='nonzero', **options)
    return {path.stem: np.array(Image.open(path)) > 0 for path in Path('out').rglob('*.png')}


def test_a_scene_of_one_tile_gets_that_tiles_mask_in_predict_and_in_test(trained):
    model = scaling_model(trained, (160, 160))
    tile = resize(read_photo(trained.test_pairs[0].photo), (128, 160))
    scene, expected = np.tile(tile, (4, 5, 1)), np.tile(model(tile) > 0, (4, 5))
    with pytest.raises(InputError, match='--scale scene'):
        model(scene)
    result = model.predict(scene, scale='scene')
    assert iou(result.labels, expected) > 0.8 > 0.5 > iou(model(scene, scale='photo'), expected)
    assert (result.probabilities.argmax(0) != result.labels).sum() <= 3
    assert np.array_equal(masks_of_test({'scene': scene}, scale='scene')['scene'], result.labels)


@pytest.mark.parametrize(
    'options',
    [
        {},
        dict(head=dict(type='FCNHead', in_channels=32, channels=8, num_classes=2)),
        dict(precision='bfloat16'),
    ],
    ids=['our head', "MMSeg's head", 'bfloat16'],
)
def test_test_gives_the_masks_of_predict(trained, options):
    """Both for images that were enlarged, and for those that were not."""
    model = scaling_model(trained, (64, 80), **options)
    photos = (read_photo(pair.photo) for pair in trained.test_pairs)
    images = {
        f'{number}x': resize(photo, (21, 26)) if number % 2 else photo
        for number, photo in enumerate(photos)
    }
    masks = masks_of_test(images)
    assert all(np.array_equal(masks[name], model(image)) for name, image in images.items())
