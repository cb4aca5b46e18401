"""Pictures and arrays as PNG, JPEG and TIFF files."""

import contextlib
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ...datasets.images import Header

JPEG_QUALITY = 90
# Run-length coding is several times faster than zlib's search, and as small on these.
QUICK_PNG = (cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE)
GDAL_NO_DATA_TAG = 42113
CLASSIC_TIFF_BYTES = 2**32 - 2**25


def png_bytes(picture: Image.Image | np.ndarray) -> bytes:
    """An array is grey, RGB or RGBA. OpenCV is the quicker, but writes no palette."""
    if isinstance(picture, np.ndarray):
        return cv2.imencode('.png', _as_bgr(picture), QUICK_PNG)[1].tobytes()
    buffer = io.BytesIO()
    picture.save(buffer, 'PNG', compress_type=zlib.Z_RLE)
    return buffer.getvalue()


def jpeg_bytes(picture: np.ndarray) -> bytes:
    return cv2.imencode('.jpg', _as_bgr(picture), (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[
        1
    ].tobytes()


def tiff_bytes(values: np.ndarray, like: Header, no_data: float | None = None) -> bytes:
    """One image of (H, W) or (channels, H, W), with the georeferencing or pixel size of `like`."""
    if like.georeference:
        return _geotiff_bytes(values.reshape(-1, *values.shape[-2:]), like, no_data)
    import tifffile

    buffer = io.BytesIO()
    options = _tiff_options(like, no_data)
    if values.ndim == 3:
        options.update(planarconfig='separate')
    else:
        options.update(description=_imagej_description(values.shape, 'YX', like))
    tifffile.imwrite(buffer, values, bigtiff=values.nbytes > CLASSIC_TIFF_BYTES, **options)
    return buffer.getvalue()


@contextlib.contextmanager
def tiff_stack(path: Path, like: Header, axes: str) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds a slice, whose `axes` are `YX`, `CYX` or, for colours, `YXS`."""
    import tifffile

    options = _tiff_options(like, None, 'rgb' if 'S' in axes else 'minisblack')
    with contextlib.ExitStack() as stack:
        writer = None

        def add(values: np.ndarray) -> None:
            nonlocal writer
            description = None
            if writer is None:
                is_big = like.slices * values.nbytes > CLASSIC_TIFF_BYTES
                writer = stack.enter_context(tifffile.TiffWriter(path, bigtiff=is_big))
                description = _imagej_description((like.slices, *values.shape), f'Z{axes}', like)
            writer.write(values, description=description, **options)

        yield add


def _tiff_options(
    like: Header, no_data: float | None, colours: str = 'minisblack'
) -> dict[str, Any]:
    options: dict[str, Any] = dict(compression='zlib', compressionargs={'level': 1}, metadata=None)
    options.update(photometric=colours)
    if size := like.pixel_size:
        options.update(resolution=(1 / size.width, 1 / size.height), resolutionunit='NONE')
    if no_data is not None:
        options.update(extratags=[(GDAL_NO_DATA_TAG, 's', 0, str(no_data))])
    return options


def _imagej_description(shape: tuple[int, ...], axes: str, like: Header) -> str:
    import tifffile

    unit: dict[str, Any] = (
        {'unit': like.pixel_size.unit.replace('µ', 'u')} if like.pixel_size else {}
    )
    return tifffile.imagej_description(shape, axes=axes, rgb='S' in axes, **unit)


def _geotiff_bytes(channels: np.ndarray, like: Header, no_data: float | None) -> bytes:
    import rasterio

    assert like.georeference
    count, height, width = channels.shape
    layout = dict(count=count, height=height, width=width, dtype=channels.dtype, nodata=no_data)
    packing = dict(
        compress='deflate', zlevel=1, tiled=True, bigtiff='if_safer', photometric='minisblack'
    )
    with rasterio.MemoryFile() as memory:
        with memory.open('GTiff', **layout, **packing, **like.georeference._asdict()) as file:
            file.write(channels)
        return memory.read()


def _as_bgr(picture: np.ndarray) -> np.ndarray:
    if picture.ndim == 2:
        return picture
    return cv2.cvtColor(
        picture, cv2.COLOR_RGBA2BGRA if picture.shape[2] == 4 else cv2.COLOR_RGB2BGR
    )
