"""One mask's pixels, before anyone has decided what they mean."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...utils.errors import InputError
from ..images import read_page
from ..pages import Page, turn_upright

# A tone is one number for what a pixel shows: 0xRRGGBB, so that a grey g is g * GREY.
GREY, BLACK, WHITE = 0x010101, 0, 0xFFFFFF
CLEAR = -1
# A single band's value v that is no byte has the tone WIDE + v.
WIDE = 1 << 25


def tone_of(value: object) -> int:
    """Of a stored value, an RGB triple, or None for see-through."""
    if value is None:
        return CLEAR
    if isinstance(value, list | tuple):
        return int(value[0]) << 16 | int(value[1]) << 8 | int(value[2])
    number = int(value)  # type: ignore[call-overload]
    return number * GREY if 0 <= number <= 255 else WIDE + number


def value_of(tone: int) -> int | tuple[int, int, int] | None:
    if tone == CLEAR:
        return None
    if tone > WHITE:
        return tone - WIDE
    return tone // GREY if tone % GREY == 0 else colour_of(tone)


def colour_of(tone: int) -> tuple[int, int, int]:
    return (0, 0, 0) if tone == CLEAR else (tone >> 16 & 255, tone >> 8 & 255, tone & 255)


@dataclass(frozen=True)
class MaskFile:
    """
    Attributes:
        colours: What a viewer shows, (H, W, 1) in the file's range, or (H, W, 3) bytes of RGB.
        indices: A palette image's indices, (H, W).
        alpha: The opacity, (H, W) bytes, if the file has such a channel.
        lossy: Whether the format blurs values.
        oriented: Whether the file had an EXIF rotation of its own, which has been applied.
    """

    colours: np.ndarray
    indices: np.ndarray | None
    alpha: np.ndarray | None
    lossy: bool
    oriented: bool

    @classmethod
    def read(cls, path: str | Path, page: int | None = None) -> 'MaskFile':
        return cls.of(read_page(path, page), path)

    @classmethod
    def of(cls, page: Page, path: str | Path) -> 'MaskFile':
        colours = page.bands
        if all(np.array_equal(colours[:, :, 0], band) for band in colours.transpose(2, 0, 1)[1:]):
            colours = colours[:, :, :1]
        elif colours.shape[2] == 3:
            colours = _as_bytes(colours)
        else:
            raise InputError(
                f'{path} has {colours.shape[2]} bands, and a mask has one, or three for colours: '
                'save it with a class number in each pixel.'
            )
        if colours.dtype.kind == 'f':
            colours = np.nan_to_num(colours)
        if colours.dtype.kind != 'u' and colours.min() == -1 and colours.max() < 255:
            colours = np.where(colours == -1, 255, colours.astype(np.float32))  # "ignore"
        alpha = None if page.alpha is None else _as_bytes(page.alpha)
        indices, alpha = (
            None if each is None else turn_upright(each, page.orientation)
            for each in (page.indices, alpha)
        )
        colours = turn_upright(colours, page.orientation)
        return cls(colours, indices, alpha, page.lossy, page.orientation != 1)

    @property
    def is_cutout(self) -> bool:
        """Whether a part is see-through. Editors leave values just under 255 in opaque files."""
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
    def tones(self) -> np.ndarray:
        """(H, W) int32."""
        colours = self.colours
        if colours.dtype.kind == 'f' and not np.array_equal(colours, colours.round()):
            colours = self.strength[:, :, None]
        tones = colours[:, :, 0].astype(np.int32)
        if colours.shape[2] == 3:
            tones = (tones << 8 | colours[:, :, 1]) << 8 | colours[:, :, 2]
        elif colours.dtype == np.uint8:
            tones *= GREY
        else:
            tones = np.where((tones >= 0) & (tones <= 255), tones * GREY, tones + WIDE)
        if self.is_cutout:
            tones[np.asarray(self.alpha) < 128] = CLEAR
        return tones

    @property
    def strength(self) -> np.ndarray:
        """How strongly each pixel says "object", 0 to 255: its opacity, or else its brightness."""
        if self.alpha is not None and self.is_cutout:
            return self.alpha
        brightness = np.maximum.reduce(list(self.colours.transpose(2, 0, 1)))
        return _as_bytes(brightness)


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
