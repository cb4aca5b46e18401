"""All that needs GDAL, through rasterio: georeferencing, and reading parts of a large TIFF."""

import contextlib
import math
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
import rasterio.warp
from rasterio.control import GroundControlPoint

from ..utils.errors import InputError
from .pages import Georeference, Header, PixelSize, Windows
from .side_files import SideFiles

EARTH_RADIUS = 6378137
_warning_filters = threading.Lock()


@contextlib.contextmanager
def _opened(path: Path, directory: int) -> Iterator[rasterio.DatasetReader]:
    """The TIFF directory at this offset, and no other file.

    Other drivers, such as VRT, and the files that GDAL looks for beside a TIFF, can name any path
    or URL. The prefix also keeps a file's own name from being taken for one.
    """
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN='EMPTY_DIR', GDAL_PAM_ENABLED='NO'):
        with _warning_filters, warnings.catch_warnings():
            warnings.simplefilter('ignore', rasterio.errors.NotGeoreferencedWarning)
            file = rasterio.open(f'GTIFF_DIR:off:{directory}:{path.resolve()}', driver='GTiff')
        with file:
            yield file


def read_windows(path: Path, directory: int, windows: Windows) -> np.ndarray:
    """Windows of rows and columns, one below the other, as (H, W, C)."""
    with _opened(path, directory) as file:
        spans = [(r.indices(file.height)[:2], c.indices(file.width)[:2]) for r, c in windows]
        return np.concatenate([file.read(window=span).transpose(1, 2, 0) for span in spans])


def read_georeference(path: Path, directory: int | None, side: SideFiles) -> Georeference | None:
    """From the tags of the TIFF directory at this offset, if any, and from the side files."""
    crs, transform, points, rpcs = Georeference(None, None)
    if directory:
        with _opened(path, directory) as file:
            points, points_crs = file.gcps
            crs, rpcs = file.crs or points_crs, file.rpcs
            transform = None if file.transform.is_identity else file.transform
    if numbers := side.transform or (not transform and side.world_transform):
        transform = rasterio.Affine.from_gdal(*numbers)
    if not transform:
        points = [GroundControlPoint(*point) for point in side.points] or points
    if side.crs and not (crs and str(side.source).lower().endswith('.prj')):
        try:
            with rasterio.Env():  # or GDAL prints its own complaint
                crs = rasterio.CRS.from_wkt(side.crs)
        except rasterio.errors.CRSError:
            raise InputError(f'{side.source} has no projection in WKT: export it again.') from None
    found = Georeference(crs, transform, points or None, rpcs)
    return found if any(found[1:]) else None


def ground_size(place: Georeference, size: tuple[int, int]) -> PixelSize | None:
    """Of the middle pixel, in metres."""
    crs, transform = place.crs, place.transform
    if not (crs and transform and (crs.is_projected or crs.is_geographic)):
        return None
    northing = _matrix(transform)[1] @ (size[1] / 2, size[0] / 2, 1)
    east = north = crs.units_factor[1]  # metres or radians
    if crs.is_geographic:
        east, north = EARTH_RADIUS * east * math.cos(northing * north), EARTH_RADIUS * north
    elif crs == rasterio.CRS.from_epsg(3857):  # web maps stretch the ground towards the poles
        east = north = 1 / math.cosh(northing / EARTH_RADIUS)
    height = math.hypot(transform.b * east, transform.e * north)
    return PixelSize(height, math.hypot(transform.a * east, transform.d * north), 'm')


def has_other_extent(mask: Header, image: Header) -> bool:
    """Whether both lie on a map, and some corner differs by over half a pixel."""
    own, other = mask.georeference, image.georeference
    if not (own and other and own.transform and other.transform):
        return False
    shares = np.array([[0, 1, 0], [0, 0, 1]])
    x, y, ones = _matrix(other.transform) @ [*shares * np.array(image.size)[::-1, None], [1] * 3]
    if own.crs and other.crs and own.crs != other.crs:
        x, y = rasterio.warp.transform(other.crs, own.crs, x, y)
    corners = _matrix(~own.transform)[:2] @ [x, y, ones]
    offsets = np.abs(corners - shares * np.array(mask.size)[::-1, None])
    return bool(offsets.max() > 0.51 * max(1, mask.size[1] / image.size[1]))


def regrid(labels: np.ndarray, mask: Header, image: Header, outside: int) -> np.ndarray:
    """The labels that lie under each pixel of the image."""
    own, other = mask.georeference, image.georeference
    assert own and other
    any_crs = own.crs or other.crs or 'EPSG:3857'  # a file that names none shares the other's
    result = np.full(image.size, outside, labels.dtype)
    rasterio.warp.reproject(
        labels,
        result,
        src_transform=own.transform,
        src_crs=own.crs or any_crs,
        dst_transform=other.transform,
        dst_crs=other.crs or any_crs,
        init_dest_nodata=False,
    )
    return result


def _matrix(transform: rasterio.Affine) -> np.ndarray:
    return np.reshape(tuple(transform), (3, 3))
