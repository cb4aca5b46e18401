"""TIFF files: any depth, up to 16 bands, and stacks of slices."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import Image

from ..utils.errors import InputError
from .pages import MAX_BANDS, Page, check_size, is_opacity

SIGNATURES = (b'II*\0', b'MM\0*', b'II+\0', b'MM\0+')
GDAL_NODATA = 42113
JPEG_COMPRESSIONS = (6, 7)


class Slice(NamedTuple):
    series: Any
    pages: list[int] | None  # those of the series that hold its bands; None for all
    size: tuple[int, int]


class TiffPages:
    def __init__(self, file: tifffile.TiffFile, path: Path) -> None:
        self.file, self.path = file, path
        full = [series for series in file.series if not series.keyframe.is_reduced]
        self.slices = [each for series in full or file.series[:1] for each in self._slices(series)]
        if not self.slices:
            raise ValueError('no pages')

    def __len__(self) -> int:
        return len(self.slices)

    def header(self, index: int = 0) -> tuple[tuple[int, int], int]:
        """The stored (height, width), and the orientation."""
        orientation = self.slices[index].series.keyframe.tags.valueof('Orientation', 1)
        return self.slices[index].size, int(orientation) if orientation in range(1, 9) else 1

    def read(self, index: int) -> Page:
        series, pages, size = self.slices[index]
        first = series.keyframe
        if pages is None:
            pixels = series.asarray().reshape(*size, -1)
        else:
            planes = [self.file.asarray(key=page, series=series) for page in pages]
            pixels = np.dstack([np.moveaxis(each, 0, -1) if first.axes[0] == 'S' else each
                                for each in planes])  # fmt: skip
        if pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        alpha = indices = None
        if pixels.shape[2] in (2, 4) and first.extrasamples in ((1,), (2,)):
            pixels, alpha = pixels[:, :, :-1], pixels[:, :, -1]
        if first.photometric == tifffile.PHOTOMETRIC.PALETTE and pixels.shape[2] == 1:
            indices, colours = pixels[:, :, 0], first.colormap.T
            pixels = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[indices]
        elif first.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == 'u':
            pixels = ~pixels
        elif first.photometric == tifffile.PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4:
            inks = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
            pixels = np.array(Image.frombytes('CMYK', size[::-1], inks.tobytes()).convert('RGB'))
        no_data = first.tags.valueof(GDAL_NODATA)
        return Page(
            bands=pixels,
            alpha=alpha,
            indices=indices,
            orientation=self.header(index)[1],
            lossy=first.compression in JPEG_COMPRESSIONS,
            # GDAL and tifffile declare any fourth band an opacity, so its values have to tell.
            alpha_is_band=alpha is not None and not is_opacity(alpha),
            no_data=None if no_data is None else float(no_data),
        )

    skim = read

    def _slices(self, series: Any) -> list[Slice]:
        first, shape = series.keyframe, series.shape
        size = (first.imagelength, first.imagewidth)
        # tifffile writes an (H, W, C) array of 2, or 5 and more, bands as H pages of W×C.
        if len(shape) == 3 and 1 < shape[2] == size[1] <= MAX_BANDS < min(shape[:2]):
            check_size(shape, self.path)
            return [Slice(series, None, shape[:2])]
        check_size(size, self.path)
        pages = np.arange(series.size // first.size)[:, None]
        # A page for each channel. Many tools call the only axis of a stack C, so that is left open.
        if 'C' in series.axes[:-2] and len(shape) > 3 and first.samplesperpixel == 1:
            pages = np.moveaxis(pages.reshape(shape[:-2]), series.axes.index('C'), -1)
        if (bands := pages.shape[-1] * first.samplesperpixel) > MAX_BANDS:
            raise InputError(
                f'{self.path} has {bands} bands, and the limit is {MAX_BANDS}: keep those that '
                'matter.'
            )
        return [Slice(series, row, size) for row in pages.reshape(-1, pages.shape[-1]).tolist()]


@contextlib.contextmanager
def open_tiff(file: BinaryIO, path: Path) -> Iterator[TiffPages]:
    try:
        with tifffile.TiffFile(file) as opened:
            yield TiffPages(opened, path)
    except struct.error as error:
        raise ValueError('truncated') from error
