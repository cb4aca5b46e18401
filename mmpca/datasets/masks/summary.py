"""The few facts about a mask file from which a data set's coding is decided."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...utils.errors import first_few
from ..image_coding import file_digest
from ..images import open_pages
from .file import BLACK, CLEAR, MAX_MASK_CHANNELS, MaskFile, colour_of, distinct, unpack

# More values than this are not kept.
MAX_VALUES = 256
# How far JPEG moves a value, away from edges.
JPEG_NOISE = 16
# How far apart the channels of two colours may be, at equal brightness, to count as one hue: where
# they are flat, and near edges.
HUE_TOLERANCE, EDGE_HUE_TOLERANCE = 0.12, 0.25
# Below this peak, values in thin lines are class numbers: nobody anti-aliases so dim a mask.
DIMMEST_BLURRED = 64
# A speck has up to so many pixels, and this share of its mask. Many specks are soft edges.
MAX_SPECK_PIXELS, MAX_SPECK_SHARE, MAX_SPECK_VALUES = 12, 0.001, 8
NEIGHBOURHOOD = np.ones((5, 5), np.uint8)


class MaskSummary(NamedTuple):
    """Of one page of a mask file. It is JSON data, for the survey's cache.

    Attributes:
        ids: The distinct values, if they could be class numbers.
        palette: The packed colour of each of those, in a palette image.
        values: The packed values, the commonest first, less the blends of soft edges.
        blends: How many other values it has.
        specks: The packed values that only a few pixels have, each with their number.
        flat_share: The share of its opaque pixels that have one of `values`.
        border: The commonest packed value along the border.
        level: The typical strength of the bright part; 0 for an empty mask.
        hue: That part's colour at full brightness; None for an empty mask or a cut-out.
        is_binary: Whether it shows one bright value and black, allowing for soft edges.
        bright_border, bright_area: The bright part's share of the border, and of all pixels.
        dim: How many pixels have a quarter to three quarters of the peak, for each brighter one.
        whole: The share of its first few values, other than black, that are in one piece.
        channels: How many pixels each channel has, if they could be classes, and `covered` how
            many are in any.
        no_data: The declared value, and `no_data_share` the share of its pixels with no data.
        has_zero: Whether a pixel with data holds 0.
    """

    path: str
    size: Sequence[int]
    digest: str
    oriented: bool
    lossy: bool
    has_alpha: bool
    is_cutout: bool
    ids: list[int] | None
    palette: list[int]
    values: list[int]
    blends: int
    specks: Sequence[Sequence[int]]
    flat_share: float
    border: int
    level: int
    hue: Sequence[float] | None
    is_binary: bool
    bright_border: float
    bright_area: float
    dim: float
    whole: float
    channels: list[int]
    covered: int
    no_data: float | None
    no_data_share: float
    has_zero: bool

    def holdings(self) -> str:
        """Its values, for a message."""
        if self.lossy:
            return 'more than black and one bright colour, blurred by JPEG'
        if self.palette:
            pairs = zip(self.ids or (), self.palette, strict=True)
            return first_few([f'{index}={colour_of(value)}' for index, value in pairs])
        if self.ids is not None:
            return first_few(self.ids, 8) + (f', up to {self.ids[-1]}' if len(self.ids) > 8 else '')
        flat = first_few([unpack(value) for value in sorted(self.values)], 4) or 'no flat colour'
        return flat + (f' and {self.blends} blended colours' if self.blends else '')


Masks = Sequence[MaskSummary]


def mask_files(path: str, joined: bool = False, strays: Sequence[int] = ()) -> Iterator[MaskFile]:
    """Each slice or, if `joined`, one mask that has the slices as its channels."""
    with open_pages(path, MAX_MASK_CHANNELS) as pages:
        for index in [None] if joined else range(len(pages)):
            yield MaskFile.of(pages.read(index), pages.path).without(strays)


def summarise_mask(
    path: str, joined: bool = False, strays: Sequence[int] = ()
) -> list[MaskSummary]:
    digest = file_digest(path)
    return [_summary(file, path, digest) for file in mask_files(path, joined, strays)]


def _summary(file: MaskFile, path: str, digest: str) -> MaskSummary:
    strength, ids, packed = file.strength, file.ids, file.values
    channels, valid = file.class_channels, file.valid
    histogram = _histogram(strength)
    peak = int(strength.max())
    strong, top = strength > peak / 2, (3 * peak + 3) // 4
    levels = np.cumsum(histogram * (np.arange(256) > peak / 2))
    values = np.flatnonzero(histogram)
    # Many values just under the peak are the ringing of a JPEG that was saved again without loss.
    rings = file.lossy or int((values > max(0.9 * peak, 200)).sum()) > 5
    is_binary = not peak or _only_soft_edges_between(strength, values, rings)
    hue = None
    found, counts = _count_values(packed)
    flat_values, blends, flat_share = _flat_values(packed, found, counts)
    if file.is_cutout:
        is_binary = is_binary and not (len(set(flat_values) - {CLEAR}) > 1 and flat_share > 0.9)
    elif peak:
        hue, single_hue = _hue(file.colours, strong if rings else strength > peak / 8, rings)
        is_binary = is_binary and single_hue
    used = None if ids is None else np.flatnonzero(_histogram(ids))
    palette = []
    if ids is not None and file.indices is not None:
        shown = np.zeros(256, np.int32)
        shown[ids] = packed
        palette = shown[used].tolist()
    border_values, border_counts = np.unique(_border(packed), return_counts=True)
    objects = (
        [] if file.lossy else [value for value in flat_values if value not in (BLACK, CLEAR)][:4]
    )
    is_rare = counts <= np.clip(MAX_SPECK_SHARE * packed.size, 1, MAX_SPECK_PIXELS)
    specks = np.column_stack([found, counts])[is_rare].astype(int).tolist()
    return MaskSummary(
        path=path,
        size=strength.shape,
        digest=digest,
        oriented=file.oriented,
        lossy=file.lossy,
        has_alpha=file.alpha is not None,
        is_cutout=file.is_cutout,
        ids=None if used is None else used.tolist(),
        palette=palette,
        values=flat_values[: MAX_VALUES + 1],
        blends=blends,
        specks=[] if file.lossy or len(specks) > MAX_SPECK_VALUES else specks,
        flat_share=round(flat_share, 3),
        border=int(border_values[border_counts.argmax()]),
        level=int(np.searchsorted(levels, levels[-1] / 2)) if peak else 0,
        hue=hue,
        is_binary=is_binary,
        bright_border=round(float(_border(strong).mean()), 3),
        bright_area=round(float(levels[-1]) / strength.size, 3),
        dim=round(float(histogram[peak // 4 + 1 : top].sum() / histogram[top:].sum()), 3),
        whole=_share_in_one_piece(packed, objects),
        channels=[] if channels is None else channels.sum(axis=(0, 1)).tolist(),
        covered=0 if channels is None else int(channels.any(axis=2).sum()),
        no_data=file.no_data,
        no_data_share=0 if valid is None else 1 - float(valid.mean()),
        has_zero=BLACK in found and (valid is None or bool((packed[valid] == BLACK).any())),
    )


def _histogram(values: np.ndarray) -> np.ndarray:
    return cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(np.int64)


def _border(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _count_values(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with counts, but quick on the long runs of a mask."""
    line = packed.ravel()
    starts = np.append(0, np.flatnonzero(line[1:] != line[:-1]) + 1)
    found, which = np.unique(line[starts], return_inverse=True)
    return found, np.bincount(which, np.diff(starts, append=line.size))


def _flat_values(
    packed: np.ndarray, found: np.ndarray, counts: np.ndarray
) -> tuple[list[int], int, float]:
    """The values that are no blends, the number of blends, and the former's share of the pixels.

    A flat value fills a block of 3×3 pixels somewhere. A few values that never do are thin lines.
    """
    is_flat = np.ones(len(found), bool)
    if len(found) > 4:
        across = (packed[:, 1:-1] == packed[:, :-2]) & (packed[:, 1:-1] == packed[:, 2:])
        centre = packed[1:-1, 1:-1]
        filled = across[:-2] & across[1:-1] & across[2:]
        filled &= (centre == packed[:-2, 1:-1]) & (centre == packed[2:, 1:-1])
        solid = np.isin(found, distinct(centre[filled]))
        if (~solid).sum() > max(4, solid.sum()):
            is_flat = solid
    order = np.argsort(-counts[is_flat], kind='stable')
    share = 1 - float(counts[~is_flat].sum() / max(1, counts[found != CLEAR].sum()))
    return found[is_flat][order].tolist(), int((~is_flat).sum()), share


def _share_in_one_piece(packed: np.ndarray, objects: list[int]) -> float:
    if len(objects) < 2:
        return 1.0
    pieces = [cv2.connectedComponents((packed == value).view(np.uint8))[0] - 1 for value in objects]
    return pieces.count(1) / len(pieces)


def _only_soft_edges_between(strength: np.ndarray, values: np.ndarray, lossy: bool) -> bool:
    """Whether the `values` between 0 and the peak come from blur, and are no labels of their own.

    Blur gives many values, some of them high, in strips that are nowhere flat. Labels fill areas.
    """
    peak = int(values[-1])
    noise = JPEG_NOISE if lossy else 0
    values = values[(values > 2 * noise) & (values < peak - 3 * noise)]
    if not len(values):
        return True
    high_enough = values[-1] >= (0.4 if len(values) >= 3 else 0.9) * peak
    if not lossy and (peak < DIMMEST_BLURRED or not high_enough):
        return False
    between = (strength >= values[0]) & (strength <= values[-1])
    flat = cv2.morphologyEx(strength, cv2.MORPH_GRADIENT, NEIGHBOURHOOD) <= noise
    return bool(flat[between].mean() <= 0.1)


def _hue(colours: np.ndarray, bright: np.ndarray, lossy: bool) -> tuple[list[float], bool]:
    """The typical hue of the `bright` pixels, and whether it is the only one."""
    if colours.shape[2] == 1:
        return [1.0, 1.0, 1.0], True
    # JPEG smears colour across edges.
    inner = cv2.erode(bright.view(np.uint8), NEIGHBOURHOOD).view(bool)
    chosen = np.flatnonzero(inner if lossy and inner.any() else bright)
    chosen = chosen[:: 1 + len(chosen) // 100_000]
    hues = colours.reshape(-1, 3)[chosen].astype(np.float32)
    hues /= hues.max(axis=1, keepdims=True)
    typical = np.median(hues, axis=0)
    distances = np.abs(hues - typical).max(axis=1)
    is_stray = distances > EDGE_HUE_TOLERANCE
    if lossy:
        steps = cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, NEIGHBOURHOOD).reshape(-1, 3)[chosen]
        is_stray |= (distances > HUE_TOLERANCE) & (steps.max(axis=1) <= JPEG_NOISE)
    return typical.tolist(), bool(is_stray.mean() <= (0.02 if lossy else 0))
