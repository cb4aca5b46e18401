"""Reading a large TIFF a band of rows at a time, and carrying its georeferencing over."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..utils.errors import InputError
from .images import TIFF_SIGNATURES as SIGNATURES

# A smaller image is simply read whole. The mask of the largest still takes a byte for each pixel.
LEAST_PIXELS, MAX_STREAMED_PIXELS = 2**25, 2_000_000_000
MAX_SEGMENT_ROWS = 4096
# Pixel scale, tie points, transformation, the three tags of the GeoTIFF keys, and RPC coefficients.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
PLAIN = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)


class TiffRows:
    """Stands for the (H, W, C) array of a file. Slicing its rows reads them."""

    def __init__(self, path: Path, page: Any) -> None:
        self.path, self.dtype = path, page.dtype
        self.shape = (page.imagelength, page.imagewidth, page.samplesperpixel)

    def __getitem__(self, rows: slice) -> np.ndarray:
        top, bottom, _ = rows.indices(self.shape[0])
        try:
            with tifffile.TiffFile(self.path) as file:
                return self._read(file, file.pages.first, top, bottom)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f'Cannot read {self.path} ({error}): replace or remove it.') from None

    def _read(self, file: tifffile.TiffFile, page: Any, top: int, bottom: int) -> np.ndarray:
        if page.is_memmappable:
            kind = file.byteorder + self.dtype.char
            planes = np.memmap(self.path, kind, 'r', page.dataoffsets[0], page.shaped)[:, 0]
            return np.concatenate(planes[:, top:bottom], axis=2, dtype=self.dtype)
        band = np.zeros((bottom - top, *self.shape[1:]), self.dtype)
        height = page.tilelength or page.rowsperstrip
        by_row = np.arange(len(page.dataoffsets)).reshape(
            page.shaped[0], -(-self.shape[0] // height), -1
        )
        for index in by_row[:, top // height : -(-bottom // height)].ravel().tolist():
            if page.databytecounts[index]:
                file.filehandle.seek(page.dataoffsets[index])
                stored = file.filehandle.read(page.databytecounts[index])
                values, (plane, _, y, x, _), _ = page.decode(
                    stored, index, jpegtables=page.jpegtables
                )
                part = values[0, max(top - y, 0) : bottom - y, : self.shape[1] - x]
                place = band[max(y - top, 0) :, x:, plane:]
                place[: len(part), : part.shape[1], : part.shape[2]] = part
        return band


def streamed_tiff(path: Path) -> TiffRows | None:
    """None unless the file is one large, upright TIFF image whose stored values are its bands."""
    with _tiff(path) as file:
        if file is None or len(file.series) > 1 or len(file.series[0].pages) > 1:
            return None
        page = file.pages.first
        pixels = page.imagelength * page.imagewidth
        is_plain = (page.photometric in PLAIN or page.compression == 7) and page.bitspersample >= 8
        has_alpha = any(page.extrasamples) or page.photometric == tifffile.PHOTOMETRIC.SEPARATED
        in_parts = page.is_memmappable or (page.tilelength or page.rowsperstrip) <= MAX_SEGMENT_ROWS
        is_upright = page.tags.valueof('Orientation', 1) == 1
        if pixels < LEAST_PIXELS or has_alpha or not (is_plain and in_parts and is_upright):
            return None
        if pixels > MAX_STREAMED_PIXELS:
            raise InputError(f'{path} has over 2 gigapixels, the limit: cut it into parts.')
        return TiffRows(path, page)


def geo_tags(path: Path) -> list[tuple[Any, ...]]:
    """As tifffile's `extratags`. Empty unless the file is an upright GeoTIFF."""
    with _tiff(path) as file:
        if file is None or file.pages.first.tags.valueof('Orientation', 1) != 1:
            return []
        return [tag.astuple() for tag in file.pages.first.tags if tag.code in GEO_TAGS]


@contextlib.contextmanager
def _tiff(path: Path) -> Iterator[tifffile.TiffFile | None]:
    """None for any other file, and for a damaged one, whose reader will say what is wrong."""
    with contextlib.ExitStack() as stack:
        file = None
        with contextlib.suppress(OSError, ValueError, LookupError, struct.error):
            stored = stack.enter_context(open(path, 'rb'))
            if stored.read(4).startswith(SIGNATURES):
                stored.seek(0)
                opened = stack.enter_context(tifffile.TiffFile(stored))
                file = opened if opened.series else None
        yield file
