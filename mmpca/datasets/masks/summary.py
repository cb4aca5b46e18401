"""The few facts about a mask file from which a data set's coding is decided."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..image_coding import file_digest
from ..images import open_pages
from .file import BLACK, CLEAR, MaskFile, distinct

# More tones than this are not kept.
MAX_TONES = 256
# How far JPEG moves a value, away from edges.
JPEG_NOISE = 16
# How far apart the channels of two colours may be, at equal brightness, to count as one hue: where
# they are flat, and near edges.
HUE_TOLERANCE, EDGE_HUE_TOLERANCE = 0.12, 0.25
# Below this peak, values in thin bands are class numbers: nobody anti-aliases so dim a mask.
DIMMEST_BLURRED = 64
NEIGHBOURHOOD = np.ones((5, 5), np.uint8)


class MaskSummary(NamedTuple):
    """Of one page of a mask file. It is JSON data, for the survey's cache.

    Attributes:
        ids: The distinct values, if they could be class numbers.
        palette: The tone of each of those, in a palette image.
        tones: What the mask is painted with, the commonest first, less the blends of soft edges.
        blends: How many other tones it has.
        painted: The share of its opaque pixels that have one of `tones`.
        rim: The commonest tone along the frame.
        level: The typical strength of the bright part; 0 for an empty mask.
        hue: That part's colour at full brightness; None for an empty mask or a cut-out.
        two_tone: Whether it shows one bright tone and black, allowing for soft edges.
        bright_rim, bright_area: The bright part's share of the frame, and of all pixels.
        dim: How many pixels have a quarter to three quarters of the peak, for each brighter one.
        whole: The share of its first few tones, other than black, that are in one piece.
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
    tones: list[int]
    blends: int
    painted: float
    rim: int
    level: int
    hue: Sequence[float] | None
    two_tone: bool
    bright_rim: float
    bright_area: float
    dim: float
    whole: float


def summarise_mask(path: str) -> list[MaskSummary]:
    """One for each page."""
    with open_pages(path) as pages:
        digest = file_digest(path)
        files = (MaskFile.of(pages.read(index), path) for index in range(len(pages)))
        return [_summary(file, path, digest) for file in files]


def _summary(file: MaskFile, path: str, digest: str) -> MaskSummary:
    strength, ids, tones = file.strength, file.ids, file.tones
    histogram = _histogram(strength)
    peak = int(strength.max())
    strong, top = strength > peak / 2, (3 * peak + 3) // 4
    levels = np.cumsum(histogram * (np.arange(256) > peak / 2))
    values = np.flatnonzero(histogram)
    # Many values just under the peak are the ringing of a JPEG that was saved again without loss.
    rings = file.lossy or int((values > max(0.9 * peak, 200)).sum()) > 5
    two_tone = not peak or _only_soft_edges_between(strength, values, rings)
    hue = None
    paints, blends, painted = _paints(tones)
    if file.is_cutout:
        two_tone = two_tone and not (len(set(paints) - {CLEAR}) > 1 and painted > 0.9)
    elif peak:
        hue, single_hue = _hue(file.colours, strong if rings else strength > peak / 8, rings)
        two_tone = two_tone and single_hue
    used = None if ids is None else np.flatnonzero(_histogram(ids))
    palette = []
    if ids is not None and file.indices is not None:
        shown = np.zeros(256, np.int32)
        shown[ids] = tones
        palette = shown[used].tolist()
    rim_tones, rim_counts = np.unique(_rim(tones), return_counts=True)
    objects = [] if file.lossy else [tone for tone in paints if tone not in (BLACK, CLEAR)][:4]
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
        tones=paints[: MAX_TONES + 1],
        blends=blends,
        painted=round(painted, 3),
        rim=int(rim_tones[rim_counts.argmax()]),
        level=int(np.searchsorted(levels, levels[-1] / 2)) if peak else 0,
        hue=hue,
        two_tone=two_tone,
        bright_rim=round(float(_rim(strong).mean()), 3),
        bright_area=round(float(levels[-1]) / strength.size, 3),
        dim=round(float(histogram[peak // 4 + 1 : top].sum() / histogram[top:].sum()), 3),
        whole=_share_in_one_piece(tones, objects),
    )


def _histogram(values: np.ndarray) -> np.ndarray:
    return cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(np.int64)


def _rim(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _paints(tones: np.ndarray) -> tuple[list[int], int, float]:
    """The tones that are no blends, the number of blends, and the former's share of the pixels.

    A paint fills a block of 3×3 pixels somewhere. A few tones that never do are thin lines.
    """
    flat = tones.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    found, which = np.unique(flat[starts], return_inverse=True)
    counts = np.bincount(which, np.diff(starts, append=flat.size))
    is_paint = np.ones(len(found), bool)
    if len(found) > 4:
        across = (tones[:, 1:-1] == tones[:, :-2]) & (tones[:, 1:-1] == tones[:, 2:])
        centre = tones[1:-1, 1:-1]
        filled = across[:-2] & across[1:-1] & across[2:]
        filled &= (centre == tones[:-2, 1:-1]) & (centre == tones[2:, 1:-1])
        solid = np.isin(found, distinct(centre[filled]))
        if (~solid).sum() > max(4, solid.sum()):
            is_paint = solid
    order = np.argsort(-counts[is_paint], kind='stable')
    share = 1 - float(counts[~is_paint].sum() / max(1, counts[found != CLEAR].sum()))
    return found[is_paint][order].tolist(), int((~is_paint).sum()), share


def _share_in_one_piece(tones: np.ndarray, objects: list[int]) -> float:
    if len(objects) < 2:
        return 1.0
    pieces = [cv2.connectedComponents((tones == tone).view(np.uint8))[0] - 1 for tone in objects]
    return pieces.count(1) / len(pieces)


def _only_soft_edges_between(strength: np.ndarray, values: np.ndarray, lossy: bool) -> bool:
    """Whether the `values` between 0 and the peak come from blur, and are no labels of their own.

    Blur gives many values, some of them high, in bands that are nowhere flat. Labels fill areas.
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


def _hue(colours: np.ndarray, painted: np.ndarray, lossy: bool) -> tuple[list[float], bool]:
    """The typical hue of the `painted` pixels, and whether it is the only one."""
    if colours.shape[2] == 1:
        return [1.0, 1.0, 1.0], True
    # JPEG smears colour across edges.
    inner = cv2.erode(painted.view(np.uint8), NEIGHBOURHOOD).view(bool)
    chosen = np.flatnonzero(inner if lossy and inner.any() else painted)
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
