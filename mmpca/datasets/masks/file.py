"""One mask's pixels, before anyone has decided what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..images import open_pages
from ..pages import Page, turn_upright

Colour = tuple[int, int, int]
# What a mask stores for a class: a number, an RGB triple, or None for transparent.
Value = int | Sequence[int] | None
# A packed value is one number for any of these: 0xRRGGBB, so that a grey g is g * GREY.
GREY, BLACK, WHITE = 0x010101, 0, 0xFFFFFF
CLEAR = -1
# A single channel's value v that is no byte is packed as WIDE + v.
WIDE = 1 << 25
MAX_MASK_CHANNELS = 254
# ImageJ shows its masks through this palette.
INVERTED_GREYS = np.arange(256)[::-1, None].repeat(3, 1)


def pack(value: Value) -> int:
    if value is None:
        return CLEAR
    if isinstance(value, Sequence):
        return int(value[0]) << 16 | int(value[1]) << 8 | int(value[2])
    return int(value) * GREY if 0 <= value <= 255 else WIDE + int(value)


def unpack(packed: int) -> int | Colour | None:
    if packed == CLEAR:
        return None
    if packed > WHITE:
        return packed - WIDE
    return packed // GREY if packed % GREY == 0 else colour_of(packed)


def colour_of(packed: int) -> Colour:
    return (0, 0, 0) if packed == CLEAR else (packed >> 16 & 255, packed >> 8 & 255, packed & 255)


def shown(value: Value | str) -> str:
    if isinstance(value, list | tuple):
        return f'#{pack(value):06X}'
    return 'transparent' if value is None else str(value)


@dataclass(frozen=True)
class MaskFile:
    """The arrays are upright. Pixels with no data hold 0.

    Attributes:
        colours: The stored values, (H, W, 1), or (H, W, 3) bytes of RGB. A palette is applied.
        indices: A palette image's indices, (H, W).
        alpha: The opacity, (H, W) bytes, if the file has such a channel.
        class_channels: Where each channel is set, (H, W, C), if the channels could be classes.
        valid: Where it has data, (H, W), or None if everywhere. `no_data` is the declared value.
        strays: Where `without` has painted over stray pixels.
        lossy: Whether the format blurs values.
        oriented: Whether the file had an EXIF rotation of its own, which has been applied.
    """

    path: Path
    colours: np.ndarray
    indices: np.ndarray | None
    alpha: np.ndarray | None
    class_channels: np.ndarray | None
    valid: np.ndarray | None
    no_data: float | None
    lossy: bool
    oriented: bool
    strays: np.ndarray | None = None

    @classmethod
    def read(cls, path: str | Path, page: int | None = None) -> 'MaskFile':
        with open_pages(path, MAX_MASK_CHANNELS) as pages:
            return cls.of(pages.read(page), pages.path)

    @classmethod
    def of(cls, page: Page, path: Path) -> 'MaskFile':
        """By the stored values, even if the file says that viewers should invert them."""
        if page.is_clipped:
            page = _without_alpha(page)
        pixels, valid = turn_upright(page.pixels, page.orientation), page.validity()
        if valid is not None:
            valid = turn_upright(valid, page.orientation)
            pixels = np.where(valid[:, :, None], pixels, 0)
        if pixels.dtype.kind == 'f':
            pixels = np.nan_to_num(pixels)
        colours = pixels[:, :, :-1] if page.has_alpha else pixels
        alpha = _as_bytes(pixels[:, :, -1]) if page.has_alpha else None
        indices, channels = None, _class_channels(page, pixels)
        if page.palette is not None and not np.array_equal(page.palette, INVERTED_GREYS):
            indices = np.ascontiguousarray(colours[:, :, 0])
            colours = page.palette.take(indices, axis=0)
        if all(np.array_equal(colours[:, :, 0], each) for each in colours.transpose(2, 0, 1)[1:]):
            colours = colours[:, :, :1]
        elif colours.shape[2] == 3:
            colours = _as_bytes(colours)
        else:
            colours = labels_of_channels(np.asarray(channels), 1)[:, :, None]
        if colours.dtype.kind != 'u' and colours.min() == -1 and colours.max() < 255:
            colours = np.where(colours == -1, 255, colours.astype(np.float32))  # "ignore"
        turned = page.orientation != 1
        return cls(path, colours, indices, alpha, channels, valid, page.no_data, page.lossy, turned)

    def without(self, strays: Sequence[int]) -> 'MaskFile':
        """With the pixels of these packed values painted over by another that the mask has."""
        if not strays or not (where := np.isin(self.values, strays)).any():
            return self
        other = np.unravel_index(where.argmin(), where.shape)
        planes = {name: getattr(self, name) for name in ('colours', 'indices', 'alpha')}
        for name, plane in planes.items():
            if plane is not None:
                planes[name] = plane.copy()
                planes[name][where] = plane[other]
        colours = planes['colours']
        if (colours == colours[:, :, :1]).all():
            planes['colours'] = colours[:, :, :1]
        return replace(self, strays=where, **planes)

    @property
    def is_cutout(self) -> bool:
        """Whether a part is transparent. Editors leave values just under 255 in opaque files."""
        return self.alpha is not None and bool(self.alpha.min() < 128)

    @property
    def ids(self) -> np.ndarray | None:
        """The values that could be class numbers: palette indices, or greys that fit a byte."""
        if self.indices is None and (self.colours.shape[2] > 1 or self.is_cutout):
            return None
        values = self.colours[:, :, 0] if self.indices is None else self.indices
        as_bytes = values.astype(np.uint8, copy=False)
        return as_bytes if as_bytes is values or np.array_equal(as_bytes, values) else None

    @property
    def values(self) -> np.ndarray:
        """Packed, as (H, W) int32."""
        colours = self.colours
        if colours.dtype.kind == 'f' and not np.array_equal(colours, colours.round()):
            colours = self.strength[:, :, None]
        values = colours[:, :, 0].astype(np.int32)
        if colours.shape[2] == 3:
            values = (values << 8 | colours[:, :, 1]) << 8 | colours[:, :, 2]
        elif colours.dtype == np.uint8:
            values *= GREY
        else:
            values = np.where((values >= 0) & (values <= 255), values * GREY, values + WIDE)
        if self.is_cutout:
            values[np.asarray(self.alpha) < 128] = CLEAR
        return values

    @property
    def strength(self) -> np.ndarray:
        """How strongly each pixel says "object", 0 to 255: its opacity, or else its brightness."""
        if self.alpha is not None and self.is_cutout:
            return self.alpha
        brightness = np.maximum.reduce(list(self.colours.transpose(2, 0, 1)))
        return _as_bytes(brightness)


def _without_alpha(page: Page) -> Page:
    """For a GeoTIFF. GDAL calls any fourth channel an opacity, even if it is a class's."""
    if page.pixels.shape[2] == 4 and _class_channels(page, page.pixels) is not None:
        return replace(page, is_georeferenced=False)
    return replace(page, pixels=page.channels, has_alpha=False, valid=page.validity())


def _class_channels(page: Page, pixels: np.ndarray) -> np.ndarray | None:
    count, top = pixels.shape[2], pixels.max()
    is_colour = count == 3 and page.is_rgb and top > 1
    if count == 1 or is_colour or page.lossy or page.palette is not None:
        return None
    channels = pixels > (0.5 if pixels.dtype.kind == 'f' else 0)
    if count != 3 and not page.has_alpha:
        return channels
    # These may be colours, whatever the file calls them.
    if not np.array_equal(channels * top, pixels):
        return None
    first, *others = channels.transpose(2, 0, 1)
    covered = np.logical_or.reduce([first, *others])
    is_grey = all(np.array_equal(first, each) for each in others[:2])
    is_picture = is_grey or top > 1 or (page.is_rgb and pixels.dtype.kind == 'f')
    return None if is_picture and channels.sum() > covered.sum() else channels


def labels_of_channels(channels: np.ndarray, first_class: int) -> np.ndarray:
    """Where channels overlap, the smaller lies on top, as with drawn shapes."""
    labels = np.zeros(channels.shape[:2], np.uint8)
    for index in np.argsort(-channels.sum(axis=(0, 1)), kind='stable').tolist():
        labels[channels[:, :, index]] = index + first_class
    return labels


def _as_bytes(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == 'f' and values.max() <= 1:
        values = values * 255
    elif values.max() > 255:
        values = np.ceil(values / 257)
    return values.clip(0, 255).astype(np.uint8)


def distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, but quick on the long runs of a mask."""
    flat = values.ravel()
    return np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1]))
