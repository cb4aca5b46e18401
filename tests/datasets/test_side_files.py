"""No-data, validity masks and georeferencing count the same in a file beside the image."""

import numpy as np
import pytest
import rasterio
from data_support import SIZE, labels_of_scene, photo_of_scene, write
from raster_support import LEFT, PLACE, filled, first_labels, folder, geotiff
from support import save

from mmpca import InputError, read_data
from mmpca.datasets import tiff
from mmpca.datasets.images import read_header, read_image

pytestmark = pytest.mark.filterwarnings('ignore:Use `@` matmul')
UTM = rasterio.CRS.from_epsg(32633)
TURNED = rasterio.Affine(0.4, 0.1, 500_000, 0.2, -0.4, 4_000_000)


def with_msk(path, pixels, **options):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK='NO'):
        geotiff(path, pixels, valid=~LEFT, **options)
    assert path.with_name(f'{path.name}.msk').exists()
    return path


def in_band(value):
    return f'<PAMRasterBand band="1"><NoDataValue>{value}</NoDataValue></PAMRasterBand>'


def with_aux(path, pixels):
    geotiff(path, filled(pixels, 15, 'u1'))
    write(path.with_name(f'{path.name}.aux.xml'), f'<PAMDataset>{in_band("1.5E+01")}</PAMDataset>')
    with rasterio.open(path) as file:
        assert file.nodata == 15


def test_the_transparent_grey_of_a_georeferenced_png_is_no_data(tmp_path):
    def store(path, labels):
        geotiff(path.with_suffix('.png'), filled(labels, 15, 'u1'), driver='PNG', nodata=15)

    labels, count = first_labels(folder(tmp_path, None, store))
    assert count == 3 and np.array_equal(labels, filled(labels_of_scene(0), 255, 'u1'))


@pytest.mark.parametrize('kind', ['save_image', 'save_mask'])
@pytest.mark.parametrize('saver', [with_msk, with_aux])
def test_no_data_that_a_side_file_declares_is_ignored(tmp_path, kind, saver):
    labels, count = first_labels(folder(tmp_path, **{kind: saver}))
    assert count == 3 and np.array_equal(labels, filled(labels_of_scene(0), 255, 'u1'))


def test_a_validity_mask_is_read_by_rows_and_beside_a_png(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, 'MIN_PIXELS_BY_ROWS', 0)
    path = with_msk(tmp_path / 'a.tif', photo_of_scene(0))
    assert np.array_equal(read_image(path, rows=slice(3, 9)).valid, ~LEFT[3:9])
    (tmp_path / 'a.tif.msk').rename(tmp_path / 'a.png.msk')
    assert np.array_equal(read_image(save(tmp_path / 'a.png', photo_of_scene(0))).valid, ~LEFT)
    with pytest.raises(InputError, match=r'a\.png\.msk does not have the size'):
        read_image(save(tmp_path / 'a.png', photo_of_scene(0)[1:]))


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('a.tif', dict(profile='baseline')),
        ('a.tif', dict(profile='baseline', tfw='yes')),
        ('a.png', dict(driver='PNG')),
        ('a.jpg', dict(driver='JPEG', worldfile='yes')),
    ],
)
def test_georeferencing_that_gdal_writes_beside_an_image(tmp_path, name, options):
    place = read_header(geotiff(tmp_path / name, photo_of_scene(0), transform=TURNED, **options))
    assert place.georeference.crs == UTM and place.georeference.transform.almost_equals(TURNED)
    assert place.pixel_size.width == pytest.approx(0.2**0.5)


def test_control_points_beside_an_image(tmp_path):
    points = [rasterio.control.GroundControlPoint(*each) for each in np.eye(4)[:3] * 7 + 1]
    path = geotiff(tmp_path / 'a.png', photo_of_scene(0), driver='PNG', transform=None, gcps=points)
    place = read_header(path).georeference
    assert place.crs == UTM
    assert [(p.row, p.col, p.x) for p in place.gcps] == [(8, 1, 1), (1, 8, 1), (1, 1, 8)]


def test_a_world_file_with_its_projection_yields_to_the_tags(tmp_path):
    for name in ('A.JGW', 'b.tfw'):
        write(tmp_path / name, '2\r\n0\r\n0\r\n-2,0\r\n101\r\n199\r\n')
    write(tmp_path / 'A.prj', UTM.to_wkt(version='WKT1_ESRI'))
    save(tmp_path / 'A.jpg', photo_of_scene(0))
    crs, transform, *_ = read_header(tmp_path / 'A.jpg').georeference
    assert crs.to_epsg() == 32633 and transform == rasterio.Affine(2, 0, 100, 0, -2, 200)
    world_file = (tmp_path / 'b.tfw').rename(tmp_path / 'kept')
    geotiff(tmp_path / 'b.tif', photo_of_scene(0))
    world_file.rename(tmp_path / 'b.tfw')
    assert read_header(tmp_path / 'b.tif').georeference.transform == PLACE


def test_a_world_file_that_is_added_later_moves_its_mask(tmp_path):
    folder(tmp_path, None, lambda path, x: save(path.with_suffix('.png'), np.roll(x, -10, 1)))
    assert not np.array_equal(first_labels(tmp_path)[0][~LEFT], labels_of_scene(0)[~LEFT])
    write(tmp_path / 'masks/s0.pgw', '0.5\n0\n0\n-0.5\n500005.25\n3999999.75')
    assert np.array_equal(first_labels(tmp_path)[0], filled(labels_of_scene(0), 255, 'u1'))


@pytest.mark.parametrize(
    ('name', 'content', 'cause'),
    [
        ('s0.tfw', '0.5\n0\n0', 'six numbers'),
        ('s0.tif.aux.xml', '<PAMDataset><PAMRaster', 'not valid'),
        ('s0.tif.aux.xml', f'<PAMDataset>{in_band(0)}{in_band(9)}</PAMDataset>', 'different'),
        ('s0.tif.aux.xml', '<PAMDataset><SRS>other.prj</SRS></PAMDataset>', 'no projection'),
        ('s0.tif.aux.xml', '<a><SourceGCPs><Double>1</Double></SourceGCPs></a>', 'ArcGIS'),
        ('s0.tif.msk', '<VRTDataset rasterXSize="64"/>', 'not an image'),
    ],
)
def test_a_side_file_that_cannot_be_read_is_named(tmp_path, name, content, cause):
    write(folder(tmp_path) / 'images' / name, content)
    with pytest.raises(InputError, match=f'{name}.*{cause}'):
        read_data(tmp_path)


@pytest.mark.parametrize('top', [1, 2])
@pytest.mark.parametrize('colours', [[0, 1, 2], [[0, 0, 0], [0, 90, 0], [200, 0, 0]]])
def test_the_alpha_of_a_label_raster_is_its_validity_mask(tmp_path, top, colours):
    def clip(path, labels):
        values = filled(np.uint8(colours)[labels.clip(0, top)], 0, 'u1')
        geotiff(path, np.dstack([values, filled(np.full(SIZE, 255), 0, 'u1')]), alpha='yes')

    labels, count = first_labels(folder(tmp_path, None, clip))
    assert count == top + 1
    assert np.array_equal(labels, filled(labels_of_scene(0).clip(0, top), 255, 'u1'))
