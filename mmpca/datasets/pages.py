"""What an image file holds and declares, whichever library read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..utils.errors import InputError

if TYPE_CHECKING:
    from rasterio import CRS, Affine
    from rasterio.control import GroundControlPoint
    from rasterio.rpc import RPC

MAX_PIXELS = 150_000_000
MAX_CHANNELS = 16
METRES = {'nm': 1e-9, 'µm': 1e-6, 'mm': 1e-3, 'cm': 1e-2, 'm': 1.0}
# Larger values mark missing data. So do the fill values, whose tag is lost when arrays are tiled.
MAX_MEASUREMENT = np.float64(1e30)
FILL_VALUES = (-999, -9999, -32767, -32768, -99999, -999999, 1 - 2**31, -(2**31))

Windows = Sequence[tuple[slice, slice]]  # of rows and columns


class PixelSize(NamedTuple):
    height: float
    width: float
    unit: str  # one of METRES

    @property
    def metres(self) -> float:
        """The side of a square pixel of the same area."""
        return (self.height * self.width) ** 0.5 * METRES[self.unit]


class Georeference(NamedTuple):
    """The fields are keywords of `rasterio.open`."""

    crs: 'CRS | None'
    transform: 'Affine | None'
    gcps: 'list[GroundControlPoint] | None' = None
    rpcs: 'RPC | None' = None


class Header(NamedTuple):
    """What a file declares.

    `by_rows` is for a large TIFF, which is best read a row chunk at a time. `from_camera` is for a
    file whose EXIF data has a focal length, or turns the image.
    """

    size: tuple[int, int]  # the upright (height, width) of the first slice
    slices: int
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    by_rows: bool = False
    from_camera: bool = False


class Raster(NamedTuple):
    """An upright image's (H, W, C) values, and where it has data: (H, W), or None if everywhere."""

    pixels: np.ndarray
    valid: np.ndarray | None = None

    @classmethod
    def of(cls, pixels: np.ndarray) -> 'Raster':
        return cls(pixels, Page(pixels).validity())


@dataclass(frozen=True)
class Page:
    """One slice of a file, as stored: before any rotation, palette or inversion for display.

    Attributes:
        pixels: (H, W, C), RGB first.
        has_alpha: Whether the file calls the last channel an opacity.
        alpha_is_channel: Whether that holds measurements after all, such as near infrared.
        is_rgb: Whether the file calls the first three channels red, green and blue.
        palette: The (N, 3) colours of a palette image, whose first channel has the indices.
        orientation: 1 if the pixels are stored upright; 2 to 8 are EXIF's flips and turns.
        lossy: Whether the compression blurs values.
        no_data: The value that the file declares for missing pixels.
        transparent_grey: A value that viewers leave out, which is most often a mask's background.
        valid: The file's (H, W) validity mask.
    """

    pixels: np.ndarray
    has_alpha: bool = False
    alpha_is_channel: bool = False
    is_rgb: bool = False
    palette: np.ndarray | None = None
    min_is_white: bool = False
    orientation: int = 1
    lossy: bool = False
    is_georeferenced: bool = False
    no_data: float | None = None
    transparent_grey: int | None = None
    valid: np.ndarray | None = None

    @property
    def channels(self) -> np.ndarray:
        """`pixels`, less a real opacity."""
        is_dropped = self.has_alpha and not self.alpha_is_channel
        return self.pixels[:, :, :-1] if is_dropped else self.pixels

    @property
    def is_clipped(self) -> bool:
        """Whether its opacity is a validity mask, as GDAL's tools write one."""
        return self.is_georeferenced and self.has_alpha and not self.alpha_is_channel

    def raster(self) -> Raster:
        """The page as an image, which is as a viewer shows it."""
        pixels, valid = self.channels, self.validity()
        if self.palette is not None:
            pixels = self.palette.take(pixels[:, :, 0], axis=0)
        elif self.min_is_white and pixels.dtype.kind == 'u':
            pixels = ~pixels
        upright = None if valid is None else turn_upright(valid, self.orientation)
        return Raster(turn_upright(pixels, self.orientation), upright)

    def validity(self) -> np.ndarray | None:
        """Where some channel has data, as GDAL has it. None if that is everywhere."""
        valid = self.valid
        if self.is_clipped:
            valid = np.logical_and(self.pixels[:, :, -1], True if valid is None else valid)
        if (measured := self.measured()) is not None:
            valid = np.logical_and(measured.any(axis=2), True if valid is None else valid)
        return None if valid is None or valid.all() else valid

    def measured(self) -> np.ndarray | None:
        """Which values of `channels` are measurements. None if all are."""
        values = self.channels
        measured = None if self.no_data is None else values != self.no_data
        if values.dtype.kind not in 'if' or (
            values.min() > max(FILL_VALUES) and values.max() < MAX_MEASUREMENT
        ):
            return measured
        measured = (np.abs(values) < MAX_MEASUREMENT) & (True if measured is None else measured)
        lowest = values.min(where=measured, initial=0)
        # A real measurement, such as -999 for air in a CT scan, has others near it.
        if float(lowest) in FILL_VALUES and not ((values > lowest) & (values < 0.9 * lowest)).any():
            measured &= values != lowest
        return measured


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])


def spread_windows(size: tuple[int, int]) -> Windows:
    """Small ones all over an image, which stand for it where it is too large to read whole."""
    rows, columns = (np.linspace(0, max(0, side - 32), 8, dtype=int) for side in size)
    return [(slice(y, y + 32), slice(x, x + 32)) for y in rows for x in columns]


def is_opacity(alpha: np.ndarray) -> bool:
    """A real opacity is full in most of the places where it is not 0."""
    full = 1 if alpha.dtype.kind == 'f' else np.iinfo(alpha.dtype).max
    opaque = np.count_nonzero(alpha >= 0.99 * full)
    return bool(alpha.max() <= full and 2 * opaque >= np.count_nonzero(alpha))


def check_size(size: tuple[int, ...], name: object) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise too_large(name)


def too_large(name: object) -> InputError:
    return InputError(
        f'{name} has over {MAX_PIXELS // 10**6} megapixels, the limit: cut it into parts, or '
        'scale it down.'
    )
