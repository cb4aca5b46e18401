"""Three of `data_support`'s scenes, as GDAL writes them."""

import numpy as np
import rasterio
from data_support import SIZE, labels_of_scene, photo_of_scene, write

from mmpca import read_data

PLACE = rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)
LEFT = np.broadcast_to(np.arange(SIZE[1]) < 10, SIZE)
SCENES = range(3)


def geotiff(path, pixels, valid=None, **options):
    planes = np.atleast_3d(pixels).transpose(2, 0, 1)
    path.parent.mkdir(exist_ok=True)
    options = dict(driver='GTiff', crs='EPSG:32633', transform=PLACE, dtype=planes.dtype) | options
    sizes = dict(zip(('count', 'height', 'width'), planes.shape, strict=True))
    with rasterio.open(path, 'w', **sizes, **options) as file:
        file.write(planes)
        if valid is not None:
            file.write_mask(valid)
    return path


def folder(root, save_image=None, save_mask=None):
    """Each saver takes a path and the scene's pixels. The last scene is held out."""
    write(root / 'test.txt', 's2')
    for kind, saver, make in (
        ('images', save_image, photo_of_scene),
        ('masks', save_mask, labels_of_scene),
    ):
        (root / kind).mkdir()
        for index in SCENES:
            (saver or geotiff)(root / f'{kind}/s{index}.tif', make(index))
    return root


def first_labels(root, **options):
    data = read_data(root, **options)
    labels = data.train[0].labels()
    assert not [line for line in data.problems if 'mask' in line]
    counts = np.bincount(data.train[0].stored_labels().ravel(), minlength=256)
    assert list(data.train[0].class_pixels) == counts[: len(data.classes)].tolist()
    return labels, len(data.classes)


def filled(pixels, value, dtype, where=LEFT):
    pixels = pixels.astype(dtype)
    pixels[where] = value
    return pixels
