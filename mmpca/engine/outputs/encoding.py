"""Pictures and arrays as the bytes of their files."""

import io
import zlib
from typing import Any

import numpy as np
import tifffile
from PIL import Image


def png_bytes(picture: Image.Image) -> bytes:
    # Run-length coding is several times faster than zlib's search, and as small on these.
    return _picture_bytes(picture, 'PNG', compress_type=zlib.Z_RLE)


def jpeg_bytes(picture: Image.Image) -> bytes:
    return _picture_bytes(picture, 'JPEG', quality=90)


def tiff_bytes(values: np.ndarray, tags: list[tuple[Any, ...]]) -> bytes:
    """One image of (H, W), or of (bands, H, W)."""
    buffer = io.BytesIO()
    bands = 'separate' if values.ndim == 3 else None
    options: Any = dict(compression='zlib', compressionargs={'level': 1}, extratags=tags)
    tifffile.imwrite(buffer, values, photometric='minisblack', planarconfig=bands, **options)
    return buffer.getvalue()


def _picture_bytes(picture: Image.Image, kind: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()
