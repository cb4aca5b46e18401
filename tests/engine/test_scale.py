"""A scene keeps the training zoom, a photo is shrunk, and `test` gives the masks of `predict`."""

from dataclasses import replace

import pytest

from mmpca import InputError
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import Georeference, Header, PixelSize
from mmpca.engine.scale import input_size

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
        (384, FRAMES, (2160, 3840), {}, None, (216, 384)),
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
        (PHOTOS, (9000, 9000), {}),
        (MAPS, (900, 900), metres(30)),
    ],
)
def test_where_it_cannot_be_told_it_stops_and_names_the_option(coding, size, declared):
    with pytest.raises(InputError, match=r'a\.tif.*--scale scene.*--scale photo'):
        input_size(384, coding, Header(size, 1, **declared), None, 'a.tif')
