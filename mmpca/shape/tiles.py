"""Running a network on a large image in overlapping tiles, holding one row of them at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..utils.errors import InputError
from .labels import Size
from .patches import ceil_div
from .scores import Scores

# Blended tiles start at multiples of this, so that all see the same grid at every stride.
ALIGNMENT = 32
# Beyond these limits, an image of any size would take hours or gigabytes.
LEAST_TILE, MOST_OVERLAPS, MAX_DIVISOR, MAX_PADDED = 16, 16, 1024, 8192

# From the rows of the image, and the columns of each tile in them, to each tile's scores.
TileRunner = Callable[[slice, list[slice]], Iterable[Scores]]


class Spans(NamedTuple):
    """The tiles along one axis. `fade` is how far their weights fall off towards their ends."""

    starts: list[int]
    length: int
    fade: int = 0

    def fits(self, cell: int) -> bool:
        return len(self.starts) == 1 or not any(n % cell for n in (*self.starts, self.length))

    def weights(self, cell: int) -> list[np.ndarray]:
        """For each tile, its share of each of its cells."""
        count = ceil_div(self.length, cell)
        centres = (np.arange(count, dtype=np.float32) + 0.5) * cell
        depth = np.minimum(centres, centres[::-1])
        weight = np.minimum(depth / self.fade, 1) ** 2 if self.fade else np.ones_like(depth)
        total = np.zeros(self.starts[-1] // cell + count, np.float32)
        for start in self.starts:
            total[start // cell :][:count] += weight
        return [weight / total[start // cell :][:count] for start in self.starts]


@dataclass(frozen=True)
class Tiling:
    """How a network's input is padded, and cut into tiles.

    Attributes:
        tile, stride: The largest size of a tile, and the step to the next. None is for no tiles.
        blend: Whether the tiles shrink to cover the image evenly, and are cross-faded. Otherwise
            they are placed and averaged as in MMSeg.
        divisor, least: The input is padded to multiples of `divisor`, and to at least `least`.
    """

    tile: Size | None = None
    stride: Size | None = None
    blend: bool = False
    divisor: int = 1
    least: Size = (0, 0)

    @classmethod
    def of(cls, test_cfg: Mapping[str, Any] | None, padding: Mapping[str, Any] | None) -> 'Tiling':
        """From the `test_cfg` of an MMSeg segmentor, and that of its data preprocessor."""
        test_cfg, padding = test_cfg or {}, padding or {}
        divisor, least = padding.get('size_divisor') or 1, padding.get('size') or (0, 0)
        if not (_are_within([divisor], 1, MAX_DIVISOR) and _is_pair(least, 0, MAX_PADDED)):
            raise InputError(
                f'Cannot pad images by {dict(padding)}: give a size_divisor up to {MAX_DIVISOR}, '
                f'or a size up to {MAX_PADDED}.'
            )
        mode, tile, stride = (test_cfg.get(key) for key in ('mode', 'crop_size', 'stride'))
        if mode in ('whole', None):
            return cls(divisor=divisor, least=least)
        if mode != 'slide' or not _are_usable(tile, stride):
            raise InputError(
                f"Cannot cut tiles by {dict(test_cfg)}: give mode='slide', a crop_size from "
                f'{LEAST_TILE} up, and a stride from 1/{MOST_OVERLAPS} of it to all of it.'
            )
        return cls(tile, stride, bool(test_cfg.get('blend')), divisor, least)

    def as_test_cfg(self) -> dict[str, object]:
        if self.tile is None:
            return dict(mode='whole')
        return dict(mode='slide', crop_size=self.tile, stride=self.stride, blend=self.blend)

    def padded(self, size: Size) -> Size:
        height, width = (ceil_div(side, self.divisor) * self.divisor for side in size)
        return max(height, self.least[0]), max(width, self.least[1])

    def spans(self, padded: Size) -> tuple[Spans, Spans] | None:
        """The rows and the columns of tiles. None if the network sees this size whole."""
        if self.tile is None or self.stride is None:
            return None
        place = _even_spans if self.blend else _mmseg_spans
        rows, columns = map(place, padded, self.tile, self.stride)
        return (rows, columns) if len(rows.starts) * len(columns.starts) > 1 else None


def blend_tiles(run: TileRunner, rows: Spans, columns: Spans, size: Size) -> Iterator[Scores]:
    """The weighted mean of the tiles' outputs, as row chunks of an image of `size`, top first."""
    # Tiles that hold nothing but padding are left out.
    rows, columns = (
        spans._replace(starts=[start for start in spans.starts if start < side])
        for spans, side in zip((rows, columns), size, strict=True)
    )
    places = [slice(left, left + columns.length) for left in columns.starts]
    unfinished = None
    for row, (top, end) in enumerate(zip(rows.starts, [*rows.starts[1:], size[0]], strict=True)):
        for column, tile in enumerate(run(slice(top, top + rows.length), places)):
            if not (rows.fits(tile.decoder.cell) and columns.fits(tile.decoder.cell)):
                tile = _by_pixel(tile)
            output, cell = tile.output, tile.decoder.cell
            if not column:
                down, across = rows.weights(cell)[row], columns.weights(cell)
                shape = len(output), len(down), ceil_div(places[-1].stop, cell)
                total = np.zeros_like(output, shape=shape)
            _, height, width = output.shape
            weights = down[:height, None] * across[column][:width]
            total[:, :height, places[column].start // cell :][:, :, :width] += output * weights
        if unfinished is not None:
            total[:, : unfinished.shape[1]] += unfinished
        unfinished = total[:, (end - top) // cell :].copy('K')
        yield Scores(total, (end - top, size[1]), tile.decoder)


def _by_pixel(tile: Scores) -> Scores:
    """For tiles whose grids of patches do not line up."""
    if tile.decoder.extra:
        raise InputError(
            f'This model needs tiles on its grid of {tile.decoder.cell}-pixel patches: make the '
            'crop_size, stride and size_divisor of its test_cfg multiples of that.'
        )
    return Scores(tile.planes(), tile.size)


def _mmseg_spans(side: int, tile: int, stride: int) -> Spans:
    last = max(side - tile, 0)
    return Spans([*range(0, last, stride), last], min(side, tile))


def _even_spans(side: int, tile: int, stride: int) -> Spans:
    """As few and as small tiles as still overlap by `tile - stride`."""
    if side <= tile:
        return Spans([0], side)
    overlap, count = tile - stride, ceil_div(side - tile, stride) + 1
    step = ceil_div(side - overlap, count * ALIGNMENT) * ALIGNMENT
    return _mmseg_spans(side, step + overlap, step)._replace(fade=overlap)


def _are_usable(tile: Any, stride: Any) -> bool:
    if not (_is_pair(tile, LEAST_TILE, np.inf) and _is_pair(stride, 1, np.inf)):
        return False
    return all(1 <= side / step <= MOST_OVERLAPS for side, step in zip(tile, stride, strict=True))


def _is_pair(value: object, low: float, high: float) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and _are_within(value, low, high)


def _are_within(values: Iterable[object], low: float, high: float) -> bool:
    return all(isinstance(value, int) and low <= value <= high for value in values)
