"""What GIS and microscopy programs declare in their files."""

import os
import sys

import numpy as np
import pytest
import rasterio
import rasterio.warp
import tifffile
from data_support import SIZE, labels_of_scene, photo_of_scene, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from raster_support import LEFT, PLACE, filled, first_labels, folder, geotiff
from support import noise_photo, python, save

from mmpca import InputError, read_data
from mmpca.datasets import MaskFolderDataset, tiff
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import Raster, read_header, read_image, read_pixels, sample_rows

# Of rasterio's own arithmetic, and of tifffile's defaults, which are what users get.
pytestmark = pytest.mark.filterwarnings('ignore:Use `@` matmul', 'ignore:.*are stored as RGB')


NO_DATA_IN_IMAGES = {
    'tag': lambda path, x: geotiff(path, filled(x + 1, 0, 'u1'), nodata=0),
    '16-bit tag': lambda path, x: geotiff(path, filled(x, 65535, 'u2'), nodata=65535),
    'validity mask': lambda path, x: geotiff(path, x, valid=~LEFT),
    'overviews': lambda path, x: geotiff(path, x, valid=~LEFT, driver='COG', overview_count=2),
    'alpha': lambda path, x: geotiff(path, np.dstack([x, np.uint8(~LEFT) * 255])),
    'LERC': lambda path, x: geotiff(path, filled(x, np.nan, 'f4'), compress='lerc'),
    'NaN': lambda path, x: tifffile.imwrite(path, filled(x, np.nan, 'f4')),
    'untagged': lambda path, x: tifffile.imwrite(path, filled(x / 255, -9999, 'f4')),
    'untagged 16-bit': lambda path, x: tifffile.imwrite(path, filled(x, -32768, 'i2')),
}


@pytest.mark.parametrize('name', NO_DATA_IN_IMAGES)
def test_where_an_image_has_no_data_nothing_is_learnt(tmp_path, name):
    folder(tmp_path, NO_DATA_IN_IMAGES[name])
    pixels, valid = read_image(tmp_path / 'images/s0.tif')
    assert pixels.shape == (*SIZE, 3) and np.array_equal(valid, ~LEFT)
    expected = filled(labels_of_scene(0), 255, 'u1')
    assert np.array_equal(first_labels(tmp_path)[0], expected)
    steps = [dict(type='LoadImageFromFile'), dict(type='LoadMask')]
    sample = MaskFolderDataset(str(tmp_path), pipeline=steps)[0]
    assert np.array_equal(sample['gt_seg_map'], expected)
    assert np.ptp(sample['img'][~LEFT]) > 150


@pytest.mark.parametrize(('count', 'dtype'), [(3, 'u2'), (3, 'f4'), (5, 'u1')])
def test_an_alpha_that_stays_a_channel_marks_no_data(tmp_path, count, dtype):
    pixels = np.dstack([np.tile(photo_of_scene(0), 2)[:, :, :count], ~LEFT * 255]).astype(dtype)
    with rasterio.open(geotiff(tmp_path / 'a.tif', pixels), 'r+') as file:
        file.colorinterp = [*file.colorinterp[:-1], rasterio.enums.ColorInterp.alpha]
    found = read_image(tmp_path / 'a.tif')
    assert np.array_equal(found.pixels, pixels) and np.array_equal(found.valid, ~LEFT)


def test_a_measurement_that_looks_like_a_fill_is_kept():
    air = np.arange(-999, 1001, dtype=np.int16).reshape(40, 50, 1)
    assert Raster.of(air).valid is None


def test_an_unknown_fill_does_not_flatten_the_contrast(tmp_path):
    folder(tmp_path, lambda path, x: tifffile.imwrite(path, filled(x, -55555, 'f4')))
    tifffile.imwrite(tmp_path / 'images/s1.tif', np.full((*SIZE, 3), -55555, 'f4'), photometric=2)
    data = read_data(tmp_path)
    assert np.ptp(data.photo_coding.encode(data.train[0].photo())[~LEFT]) > 100


@pytest.mark.parametrize(
    ('value', 'dtype'), [(15, 'u1'), (255, 'u1'), (65535, 'u2'), (-9999, 'i2'), (np.nan, 'f4')]
)
@pytest.mark.parametrize('top', [1, 2])
def test_no_data_in_a_mask_is_ignored(tmp_path, value, dtype, top):
    folder(
        tmp_path, None, lambda p, x: geotiff(p, filled(x.clip(0, top), value, dtype), nodata=value)
    )
    labels, count = first_labels(tmp_path)
    assert count == top + 1
    assert np.array_equal(labels, filled(labels_of_scene(0).clip(0, top), 255, 'u1'))


@pytest.mark.parametrize('value', [0, -9999])
def test_no_data_around_rasterised_objects_is_their_background(tmp_path, value):
    def burn(path, labels):
        geotiff(path, filled(labels > 0, value, 'f4', labels == 0), nodata=value)

    assert np.array_equal(first_labels(folder(tmp_path, None, burn))[0], labels_of_scene(0) > 0)


def test_no_data_around_several_classes_is_asked_about(tmp_path):
    folder(tmp_path, None, lambda path, x: geotiff(path, x, nodata=0))
    with pytest.raises(InputError, match=r'no-data.*mask_values=\[0, 1, 2\].*reduce_zero_label'):
        read_data(tmp_path)
    truth = labels_of_scene(0)
    assert np.array_equal(first_labels(tmp_path, mask_values=[0, 1, 2])[0], truth)
    assert np.array_equal(first_labels(tmp_path, classes=['background', 'a', 'b'])[0], truth)
    assert np.array_equal(first_labels(tmp_path, reduce_zero_label=True)[0], truth - np.uint8(1))


def test_an_object_value_that_is_declared_no_data_is_asked_about(tmp_path):
    folder(tmp_path, None, lambda path, x: geotiff(path, np.uint8(x > 0) * 255, nodata=255))
    with pytest.raises(InputError, match=r'no-data.*mask_values=\[0, 255\]'):
        read_data(tmp_path)
    assert np.array_equal(first_labels(tmp_path, mask_values=[0, 255])[0], labels_of_scene(0) > 0)


def in_degrees(path, labels):
    labels, place = rasterio.warp.reproject(
        np.pad(labels, 4).repeat(4, 0).repeat(4, 1),
        src_transform=PLACE * PLACE.translation(-4, -4) * PLACE.scale(0.25),
        src_crs='EPSG:32633',
        dst_crs='EPSG:4326',
    )
    geotiff(path, labels[0], crs='EPSG:4326', transform=place)


OTHER_EXTENTS = {
    'wider': lambda p, x: geotiff(
        p, np.pad(x, ((5, 0), (9, 30))), transform=PLACE * PLACE.translation(-9, -5)
    ),
    'south up': lambda p, x: geotiff(
        p, x[::-1], transform=PLACE * PLACE.translation(0, SIZE[0]) * PLACE.scale(1, -1)
    ),
    'in degrees': in_degrees,
    'smaller': lambda p, x: geotiff(p, x[:, 10:], transform=PLACE * PLACE.translation(10, 0)),
}


@pytest.mark.parametrize('name', OTHER_EXTENTS)
def test_a_label_raster_gives_the_labels_under_its_image(tmp_path, name):
    labels, _ = first_labels(folder(tmp_path, None, OTHER_EXTENTS[name]))
    assert np.array_equal(labels, filled(labels_of_scene(0), 255, 'u1', LEFT & (name == 'smaller')))


def test_a_label_raster_of_another_place_is_refused(tmp_path):
    folder(tmp_path, None, lambda p, x: geotiff(p, x, transform=PLACE * PLACE.translation(999, 0)))
    with pytest.raises(InputError, match=r'another extent.*s0\.tif.*check_aspect=False'):
        read_data(tmp_path)
    assert np.array_equal(first_labels(tmp_path, check_aspect=False)[0], labels_of_scene(0))


@given(
    layout=st.sampled_from(
        [{}, dict(blockysize=7), dict(tiled=True, blockxsize=16, blockysize=32)]
    ),
    compress=st.sampled_from(['none', 'deflate']),
    interleave=st.sampled_from(['pixel', 'band']),
    order=st.sampled_from(['little', 'big']),
    rows=st.tuples(st.integers(0, 39), st.integers(1, 60)),
)
def test_rows_of_a_large_tiff_are_those_of_the_whole(
    tmp_path_factory, layout, compress, interleave, order, rows
):
    pixels, rows = noise_photo(SIZE) * np.uint16(200), slice(rows[0], sum(rows))
    options = dict(layout, compress=compress, interleave=interleave, endianness=order)
    path = geotiff(tmp_path_factory.mktemp('rows') / 'a!b.tif', pixels, ~LEFT, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiff, 'MIN_PIXELS_BY_ROWS', 0)
        patch.setattr('mmpca.datasets.pages.MAX_PIXELS', 100)
        header, found = read_header(path), read_image(path, rows=rows)
        assert np.isin(sample_rows(path).pixels, pixels).all()
    assert header.by_rows and header.georeference.transform == PLACE
    assert np.array_equal(found.pixels, pixels[rows]) and np.array_equal(found.valid, ~LEFT[rows])


def test_near_infrared_stays_a_channel_in_rows_where_it_looks_like_an_opacity(
    tmp_path, monkeypatch
):
    pixels = np.dstack([noise_photo(SIZE), noise_photo(SIZE, 1)[:, :, 0]])
    pixels[:4, :, 3] = 255
    monkeypatch.setattr(tiff, 'MIN_PIXELS_BY_ROWS', 0)
    found = read_image(geotiff(tmp_path / 'a.tif', pixels), rows=slice(4))
    assert np.array_equal(found.pixels, pixels[:4])


@pytest.mark.parametrize(
    ('options', 'size'),
    [
        (dict(crs='EPSG:32633'), (0.5, 0.5, 'm')),
        (dict(crs='EPSG:2263'), (0.152, 0.152, 'm')),  # in feet
        (dict(crs='EPSG:4326', transform=(1e-5, 0, 9, 0, -1e-5, 60)), (1.113, 0.557, 'm')),
        (dict(crs='EPSG:3857', transform=(2, 0, 0, 0, -2, 8_399_738)), (1, 1, 'm')),  # at 60°
        (dict(imagej=True, resolution=(4, 2), metadata=dict(unit='micron')), (0.5, 0.25, 'µm')),
        (
            dict(ome=True, metadata=dict(PhysicalSizeX=3, PhysicalSizeY=3, PhysicalSizeXUnit='nm')),
            (3, 3, 'nm'),
        ),
        (dict(resolution=(20_000, 20_000), resolutionunit='centimeter'), (0.5, 0.5, 'µm')),
        (dict(resolution=(300, 300), resolutionunit='inch'), None),
        (dict(imagej=True), None),
    ],
)
def test_the_size_of_a_pixel_is_read(tmp_path, options, size):
    path = tmp_path / 'a.tif'
    if 'crs' in options:
        place = rasterio.Affine(*options.get('transform', PLACE[:6]))
        geotiff(path, labels_of_scene(0), crs=options['crs'], transform=place)
    else:
        tifffile.imwrite(path, labels_of_scene(0), **options)
    found = read_header(path).pixel_size
    assert (found and (round(found.height, 3), round(found.width, 3), found.unit)) == size


def test_the_training_sizes_are_in_the_metainfo(tmp_path):
    coding = MaskFolderDataset(str(folder(tmp_path)), 'test').metainfo['photo_coding']
    assert coding['sizes'] == [list(SIZE)] * 3 and coding['pixel_size'] == 0.5


@pytest.mark.skipif(sys.platform != 'linux', reason='watches access times through inotify')
def test_no_file_leads_to_another(tmp_path, monkeypatch):
    import ctypes

    other = geotiff(tmp_path / 'other.tif', labels_of_scene(0))
    source = f'<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>'
    vrt = f'<VRTDataset rasterXSize="64" rasterYSize="40"><VRTRasterBand>{source}'
    for name in ('vrt.tif', 'a.tif.ovr', 'a.tif.aux.xml', 'c.tif.msk'):
        write(tmp_path / name, vrt + '</VRTRasterBand></VRTDataset>')
    save(tmp_path / 'c.tif', photo_of_scene(0))
    with rasterio.open(geotiff(tmp_path / 'a.tif', photo_of_scene(0)), 'r+') as file:
        file.update_tags(ns='OVERVIEWS', OVERVIEW_FILE=str(other))
    data = '<TiffData FirstZ="1"><UUID FileName="other.tif">urn:uuid:1</UUID></TiffData>'
    ome = tifffile.OmeXml()
    ome.addimage('u1', (2, *SIZE), (2, 1, 1, *SIZE, 1), axes='ZYX')
    xml = ome.tostring().replace('</Pixels>', data + '</Pixels>')
    tifffile.imwrite(tmp_path / 'b.tif', labels_of_scene(1), description=xml, metadata=None)

    libc, in_open = ctypes.CDLL(None), 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), 'rb', 0) as events:
        for path in (other, tmp_path / 'a.tif.ovr'):
            libc.inotify_add_watch(events.fileno(), bytes(path), in_open)
        monkeypatch.setattr(tiff, 'MIN_PIXELS_BY_ROWS', 0)
        for name in ('vrt.tif', 'c.tif'):
            with pytest.raises(InputError, match='not an image'):
                read_image(tmp_path / name)
        assert read_header(tmp_path / 'a.tif').georeference.transform == PLACE
        assert read_image(tmp_path / 'a.tif', rows=slice(8)).pixels.shape == (8, 64, 3)
        assert np.array_equal(read_pixels(tmp_path / 'b.tif')[:, :, 0], labels_of_scene(1))
        assert events.read(999) is None
        with rasterio.open(tmp_path / 'a.tif') as file:
            file.overviews(1)
        assert events.read(999)


@pytest.mark.parametrize(
    ('mode', 'compression'),
    [('YCbCr', None), ('YCbCr', 'tiff_lzw'), ('YCbCr', 'jpeg'), ('LAB', None)],
)
def test_other_colour_spaces_give_rgb(tmp_path, mode, compression):
    Image.new('RGB', (16, 16), (200, 30, 30)).convert(mode).save(
        tmp_path / 'a.tif', compression=compression
    )
    assert np.abs(read_pixels(tmp_path / 'a.tif')[0, 0] - np.array([200, 30, 30])).max() < 35


@given(
    axes=st.sampled_from(['CYX', 'ZYX', 'TYX', 'ZCYX', 'TCYX', 'TZCYX', 'CZYX', 'ZYXC', 'ZYXS']),
    writer=st.sampled_from(['imagej', 'one directory', 'ome', 'tifffile']),
    order=st.sampled_from('<>'),
)
def test_named_axes_part_slices_from_channels(tmp_path_factory, axes, writer, order):
    if axes in ('CZYX', 'ZYXC'):  # ImageJ has one order
        writer = 'ome' if writer == 'ome' and axes == 'CZYX' else 'tifffile'
    shape = [dict(T=2, Z=4, C=2, Y=5, X=7, S=3)[axis] for axis in axes]
    stored = np.random.default_rng(0).integers(
        0, 255, shape, np.uint8 if 'S' in axes else np.uint16
    )
    path = tmp_path_factory.mktemp('axes') / 'a.tif'
    options = {'imagej': dict(imagej=True), 'ome': dict(ome=True), 'tifffile': {}}.get(
        writer, dict(imagej=True, truncate=True)
    )
    kind = 'rgb' if 'S' in axes else 'minisblack'
    tifffile.imwrite(
        path, stored, byteorder=order, photometric=kind, metadata={'axes': axes}, **options
    )
    channel = max(map(axes.find, 'CS'))
    expected = stored[..., None] if channel < 0 else np.moveaxis(stored, channel, -1)
    expected = expected.reshape(-1, *expected.shape[-3:])
    pages = ImageCoding().pages_of(path)
    assert np.array_equal([read_pixels(path, page) for page in pages], expected)


def test_a_long_stack_whose_axis_is_called_channels_is_slices(tmp_path):
    tifffile.imwrite(tmp_path / 'a.tif', np.zeros((20, *SIZE), 'u1'), imagej=True)
    assert read_header(tmp_path / 'a.tif').slices == 20


def one_hot(labels, first, count):
    return np.uint8(labels == np.arange(first, first + count)[:, None, None])


CLASS_CHANNELS = {
    'ImageJ': lambda p, x: tifffile.imwrite(p, x * 255, imagej=True, metadata=dict(axes='CYX')),
    'OME': lambda p, x: tifffile.imwrite(
        p, x, ome=True, photometric='minisblack', metadata=dict(axes='CYX')
    ),
    'pages': lambda p, x: tifffile.imwrite(p, x > 0, photometric='minisblack', metadata=None),
    'channels last': lambda p, x: tifffile.imwrite(
        p, np.float32(x).transpose(1, 2, 0), photometric='rgb' if len(x) in (3, 4) else None
    ),
    'GDAL': lambda p, x: geotiff(p, x.transpose(1, 2, 0)),
}


@pytest.mark.parametrize('name', CLASS_CHANNELS)
@pytest.mark.parametrize(('first', 'count'), [(1, 2), (0, 3), (1, 4), (0, 6)])
def test_a_mask_may_have_a_channel_for_each_class(tmp_path, name, first, count):
    folder(tmp_path, None, lambda p, x: CLASS_CHANNELS[name](p, one_hot(x, first, count)))
    labels, classes = first_labels(tmp_path)
    assert np.array_equal(labels, labels_of_scene(0)) and classes == first + count


def test_overlapping_channels_are_asked_about_and_are_no_slices(tmp_path):
    store = CLASS_CHANNELS['ImageJ']
    folder(
        tmp_path,
        lambda path, x: store(path, x.transpose(2, 0, 1)[:2]),
        lambda path, x: store(path, np.uint8([x == 2, x > 0])),
    )
    with pytest.raises(InputError, match=r"overlap.*'channels'.*'nonzero'"):
        read_data(tmp_path)
    truth = labels_of_scene(0)
    assert np.array_equal(first_labels(tmp_path, mask_values='channels')[0], (3 - truth) % 3)
    assert np.array_equal(first_labels(tmp_path, mask_values='nonzero')[0], truth > 0)


def inverting_palette(path, labels):
    image = Image.fromarray(np.uint8(labels > 0) * 255)
    image.putpalette(np.arange(256, dtype='u1')[::-1].repeat(3).tobytes())
    image.save(path.with_suffix('.png'))


@pytest.mark.parametrize(
    ('store', 'top'),
    [
        (lambda path, x: tifffile.imwrite(path, x > 0), 1),
        (lambda path, x: tifffile.imwrite(path, x, photometric='miniswhite'), 2),
        (inverting_palette, 1),
    ],
)
def test_how_a_mask_is_displayed_is_not_what_it_means(tmp_path, store, top):
    labels, _ = first_labels(folder(tmp_path, None, store))
    assert np.array_equal(labels, labels_of_scene(0).clip(0, top))


def test_a_palette_that_colours_zero_is_asked_about(tmp_path):
    def store(path, labels):
        image = Image.fromarray(np.uint8(labels > 0))
        image.putpalette([200, 0, 0, 0, 0, 0])
        image.save(path.with_suffix('.png'))

    with pytest.raises(InputError, match=r"#C80000 covers.*'inverted' if black"):
        read_data(folder(tmp_path, None, store))
    assert np.array_equal(first_labels(tmp_path, mask_values='inverted')[0], labels_of_scene(0) > 0)


@given(
    options=st.sampled_from(
        [dict(tile=(16, 16), metadata=None), dict(compression='zlib'), dict(ome=True), {},
         dict(imagej=True), dict(imagej=True, truncate=True), dict(metadata=None),
         dict(truncate=True), dict(ome=True, metadata={'axes': 'ZYX'})]
    ),
    share=st.floats(0.06, 0.999),
)  # fmt: skip
def test_a_stack_that_is_cut_short_is_named(tmp_path_factory, options, share):
    path = tmp_path_factory.mktemp('cut') / 'a.tif'
    tifffile.imwrite(path, noise_photo((20, 2560))[:, :, 0].reshape(20, *SIZE), **options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match='truncated'):
        for page in ImageCoding().pages_of(path):
            read_pixels(path, page)


@pytest.mark.parametrize(
    ('name', 'content', 'kind'),
    [
        ('a.nii.gz', b'\x1f\x8b\x08', 'NIfTI'),
        ('IM0001', bytes(128) + b'DICM', 'DICOM'),
        ('a.dng', b'II*\0', 'raw file'),
        ('a.png', b'version https://git-lfs.github.com/spec/v1', 'git lfs pull'),
        ('a.jpg', b'%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n', 'EPS'),
        ('a.pdf', b'%PDF-1.7 and so on', 'not an image'),
        ('photos', None, 'a folder'),
    ],
)
def test_a_valid_file_of_another_kind_is_named_for_what_it_is(tmp_path, name, content, kind):
    path = tmp_path / name
    path.write_bytes(content) if content else path.mkdir()
    with pytest.raises(InputError, match=kind) as refusal:
        read_image(path)
    assert not any(word in str(refusal.value) for word in ('damaged', 'truncated', 'remove'))


def test_reading_loads_only_the_libraries_that_the_file_needs(tmp_path):
    paths = [save(tmp_path / name, noise_photo(SIZE)) for name in ('a.jpg', 'a.tif')]
    script = """
import sys
from mmpca.datasets import image_coding, images
for path in sys.argv[1:]:
    images.read_header(path), images.read_image(path)
    print(sorted({'torch', 'mmengine', 'scipy', 'tifffile', 'rasterio'} & set(sys.modules)))
"""
    assert python('-c', script, *map(str, paths)).split() == ['[]', "['tifffile']"]
