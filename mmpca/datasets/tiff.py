"""TIFF files: their slices and channels by the axes that they name, and their missing data."""

import contextlib
import dataclasses
import logging
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image
from tifffile import PHOTOMETRIC

from ..utils.errors import InputError
from .pages import (
    MAX_CHANNELS,
    METRES,
    Header,
    Page,
    PixelSize,
    Windows,
    check_size,
    is_opacity,
    spread_windows,
)

# A smaller image is simply read whole. The mask of the largest still takes a byte for each pixel.
MIN_PIXELS_BY_ROWS, MAX_PIXELS_BY_ROWS = 2**25, 2_000_000_000
MAX_STRIP_ROWS = 4096
DESCRIPTION, GDAL_NODATA = 270, 42113
# Tie points, transformation, projection and RPC coefficients.
GEO_TAGS = (33922, 34264, 34735, 50844)
JPEG_COMPRESSIONS, LERC = (6, 7), 34887
MICRONS = ('um', 'μm', '\\u00b5m', 'micron', 'microns', 'micrometer', 'micrometre')
# Larger pixels in the plain resolution tags are a printer's or a screen's, not the scene's.
MAX_PLAIN_MICRONS = 10

# Otherwise its remarks on valid files, such as on GDAL's no-data values, go to the console.
logging.getLogger('tifffile').addHandler(logging.NullHandler())


class Slice(NamedTuple):
    series: tifffile.TiffPageSeries
    planes: list[int]  # those of the series that hold its channels, or else its rows
    size: tuple[int, int]
    plane_is_row: bool = False


class TiffPages:
    def __init__(self, stored: BinaryIO, path: Path, max_channels: int) -> None:
        # OME and Micro-Manager files can name other files, which are never opened.
        file = tifffile.TiffFile(stored, _multifile=False, is_mmstack=False, is_ndtiff=False)
        self.file, self.path, self.max_channels = file, path, max_channels
        _require_whole_directories(file)
        full = [series for series in file.series if not series.keyframe.is_reduced]
        images = [series for series in full if not series.keyframe.is_mask] or file.series[:1]
        self.slices = [each for series in images for each in self._slices(series)]
        self.first, self.size = images[0].keyframe, self.slices[0].size
        masks = (series.keyframe for series in full if series not in images and len(self) == 1)
        self.validity_mask = next((mask for mask in masks if mask.shape == self.size), None)
        self.orientation = _orientation(self.first)
        has_geo_tags = any(tag in self.first.tags for tag in GEO_TAGS)
        self.geo_directory = self.first.offset if has_geo_tags else None
        self.by_rows = self._is_read_by_rows()

    def __len__(self) -> int:
        return len(self.slices)

    def header(self, size: tuple[int, int]) -> Header:
        from_camera = 'FocalLength' in (self.first.tags.valueof('ExifTag') or ())
        return Header(size, len(self), self._pixel_size(), None, self.by_rows, from_camera)

    def read(self, index: int, windows: Windows = ()) -> Page:
        series, planes, size, plane_is_row = self.slices[index]
        first = series.keyframe
        if not windows:
            check_size(size, self.path)
        parts = [self._plane(series, plane, windows) for plane in planes]
        pixels = np.stack(parts)[..., 0] if plane_is_row else np.dstack(parts)
        if pixels.dtype == bool:
            pixels = pixels * np.uint8(255)
        palette = None
        if first.photometric == PHOTOMETRIC.PALETTE and pixels.shape[2] == 1:
            colours = np.asarray(first.colormap).T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            pixels = pixels // 255 if first.dtype == bool else pixels
        elif first.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4:
            inks = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
            cmyk = Image.frombytes('CMYK', inks.shape[1::-1], inks.tobytes())
            pixels = np.array(cmyk.convert('RGB'))
        page = Page(
            pixels,
            has_alpha=pixels.shape[2] in (2, 4) and first.extrasamples in ((1,), (2,)),
            is_rgb=len(planes) == 1 and first.photometric != PHOTOMETRIC.MINISBLACK,
            palette=palette,
            min_is_white=first.photometric == PHOTOMETRIC.MINISWHITE,
            orientation=_orientation(first),
            lossy=first.compression in JPEG_COMPRESSIONS,
            no_data=_no_data(first),
            valid=self._validity(first, pixels, windows),
        )
        if not page.has_alpha:
            return page
        # GDAL and tifffile declare any fourth channel an opacity, so its values have to tell.
        alpha = (self._decode(first, spread_windows(size)) if windows else pixels)[:, :, -1]
        is_channel = not is_opacity(alpha) if alpha.any() else page.no_data is not None
        return dataclasses.replace(page, alpha_is_channel=is_channel)

    def _validity(
        self, first: tifffile.TiffPage, pixels: np.ndarray, windows: Windows
    ) -> np.ndarray | None:
        if self.validity_mask is not None:
            return self._decode(self.validity_mask, windows)[:, :, 0] > 0
        # A multispectral orthophoto's alpha stays a channel, and may be 255 at any depth.
        is_plain = pixels.dtype == np.uint8 and pixels.shape[2] <= 4
        has_alpha = self.geo_directory and first.extrasamples[-1:] in ((1,), (2,)) and not is_plain
        alpha = pixels[:, :, -1]
        return alpha > 0 if has_alpha and np.isin(alpha, (0, 255, 65535)).all() else None

    def _slices(self, series: tifffile.TiffPageSeries) -> list[Slice]:
        first, shape, axes = series.keyframe, series.shape, series.axes
        size, planes = (first.imagelength, first.imagewidth), np.arange(series.size // first.size)
        is_real = first.dtype is not None and first.dtype.kind != 'c' and first.imagedepth == 1
        if first.compression not in tifffile.TIFF.DECOMPRESSORS or not is_real:
            raise InputError(
                f'{self.path} has complex values, 3D tiles or an unknown compression, which are '
                'not read: save it as a plain TIFF.'
            )
        # tifffile writes an (H, W, C) array of 2, or 5 and more, channels as H pages of W×C.
        is_narrow = len(shape) > 2 and 1 < shape[-1] <= MAX_CHANNELS < min(shape[-3:-1])
        if (is_narrow or axes.endswith('YXC')) and shape[-2:] == size and len(planes) > 1:
            groups, channels = planes.reshape(-1, shape[-3]), shape[-1]
            slices = [Slice(series, rows, (shape[-3], shape[-2]), True) for rows in groups.tolist()]
        else:
            outer = axes.partition('Y')[0]
            groups = planes[:, None]
            # tifffile calls the only axis of any stack C, but no image has so many channels.
            is_long_stack = len(planes) > MAX_CHANNELS and len(planes) in shape[: len(outer)]
            if 'C' in outer and first.samplesperpixel == 1 and not is_long_stack:
                groups = np.moveaxis(planes.reshape(shape[: len(outer)]), outer.index('C'), -1)
            channels = groups.shape[-1] * first.samplesperpixel
            slices = [Slice(series, g, size) for g in groups.reshape(-1, groups.shape[-1]).tolist()]
        if channels > self.max_channels:
            raise InputError(
                f'{self.path} has {channels} channels, and the limit is {self.max_channels}: keep '
                'those that matter.'
            )
        return slices

    def _is_read_by_rows(self) -> bool:
        first, area = self.first, self.size[0] * self.size[1]
        in_parts = first.is_final or (first.tilelength or first.rowsperstrip) <= MAX_STRIP_ROWS
        is_plain = self.orientation == 1 and first.photometric != PHOTOMETRIC.SEPARATED
        is_one_page = len(self) == len(self.slices[0].planes) == 1
        if area < MIN_PIXELS_BY_ROWS or not (in_parts and is_plain and is_one_page):
            check_size(self.size, self.path)
            return False
        if area > MAX_PIXELS_BY_ROWS:
            raise InputError(f'{self.path} has over 2 gigapixels, the limit: cut it into parts.')
        return True

    def _plane(self, series: tifffile.TiffPageSeries, index: int, windows: Windows) -> np.ndarray:
        if not series.is_truncated:
            return self._decode(series[index], windows)
        # One directory describes all planes, which follow each other.
        first, handle = series.keyframe, self.file.filehandle
        if first.dataoffsets[0] + series.nbytes > handle.size:
            raise EOFError
        handle.seek(first.dataoffsets[0] + index * first.nbytes)
        values = handle.read_array(self.file.byteorder + series.dtype.char, first.size)
        return _channels_last(values.reshape(first.shaped))

    def _decode(
        self, page: tifffile.TiffPage | tifffile.TiffFrame | None, windows: Windows
    ) -> np.ndarray:
        if page is None or _end_of(page) > self.file.filehandle.size:
            raise EOFError  # tifffile may fill the rest with zeros
        first = page.keyframe
        assert first is not None
        is_unconverted = first.photometric == PHOTOMETRIC.CIELAB or (
            first.photometric == PHOTOMETRIC.YCBCR and first.compression not in JPEG_COMPRESSIONS
        )
        # tifffile loses the mask in which LERC keeps NaN.
        if not (windows or is_unconverted or first.compression == LERC):
            return _channels_last(page.asarray(squeeze=False))
        from . import geo

        pixels = geo.read_windows(self.path, page.offset, windows or [(slice(None), slice(None))])
        return pixels[:, :, :3] if is_unconverted else pixels.astype(first.dtype, copy=False)

    def _pixel_size(self) -> PixelSize | None:
        """As OME or ImageJ declare it, or else as the plain tags do."""
        with contextlib.suppress(ValueError, KeyError, ZeroDivisionError, ElementTree.ParseError):
            if xml := self.file.ome_metadata:
                found = ElementTree.fromstring(xml).find('.//{*}Pixels')
                said = {} if found is None else found.attrib
                width, unit = float(said['PhysicalSizeX']), said.get('PhysicalSizeXUnit', 'µm')
                height = float(said.get('PhysicalSizeY', width))
            else:
                tags = self.first.tags
                height, width = (tags[f'{a}Resolution'].value for a in 'YX')
                height, width = height[1] / height[0], width[1] / width[0]
                unit = str((self.file.imagej_metadata or {}).get('unit', '')).lower()
                if not unit:
                    microns = {2: 25400, 3: 10000}[self.first.resolutionunit]
                    height, width, unit = height * microns, width * microns, 'µm'
                    if width > MAX_PLAIN_MICRONS:
                        return None
            unit = 'µm' if unit in MICRONS else unit
            if unit in METRES and min(height, width) > 0:
                height, width = (width, height) if self.orientation >= 5 else (height, width)
                return PixelSize(height, width, unit)
        return None


def _require_whole_directories(file: tifffile.TiffFile) -> None:
    """tifffile only logs that a stack breaks off or that a tag is lost, and gives the rest."""
    handle, first, form = file.filehandle, file.pages.first, file.tiff

    def number_at(offset: int, code: str) -> int:
        handle.seek(offset)
        return struct.unpack(code, handle.read(struct.calcsize(code)))[0]

    entries = range(number_at(first.offset, form.tagnoformat))
    start, short = first.offset + form.tagnosize, file.byteorder + 'H'
    tags = {number_at(start + entry * form.tagsize, short) for entry in entries}
    lacks_tag = any(tag not in first.tags for tag in tags & {DESCRIPTION, GDAL_NODATA, *GEO_TAGS})
    # One directory may describe a stack. A page copied out of one has nothing after its pixels.
    planes = (file.imagej_metadata or {}).get('images', 1)
    after = handle.size - first.dataoffsets[0] - first.nbytes
    is_single = first.is_final and first.offset < first.dataoffsets[0] and len(file.pages) == 1
    lacks_planes = is_single and 0 < after < (planes - 1) * first.nbytes
    if lacks_tag or lacks_planes or number_at(file.pages.next_page_offset or 0, form.offsetformat):
        raise EOFError


def _end_of(page: tifffile.TiffPage | tifffile.TiffFrame) -> int:
    if page.is_final:  # some programs overstate the length of the last strip
        return page.dataoffsets[0] + page.nbytes
    return max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))


def _channels_last(planes: np.ndarray) -> np.ndarray:
    """From tifffile's (separate channels, 1, H, W, interleaved channels)."""
    return planes[0, 0] if len(planes) == 1 else np.moveaxis(planes[:, 0, :, :, 0], 0, -1)


def _orientation(page: tifffile.TiffPage) -> int:
    orientation = page.tags.valueof('Orientation', 1)
    return int(orientation) if orientation in range(1, 9) else 1


def _no_data(page: tifffile.TiffPage) -> float | None:
    with contextlib.suppress(ValueError):
        return float(page.tags.valueof(GDAL_NODATA, '').replace(',', '.'))
    return None
