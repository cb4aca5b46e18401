"""Sliding-window inference that holds one row of windows at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from ..shape.patches import ceil_div

# Blended windows start at multiples of this, so that all see the same grid at every stride.
ALIGNMENT = 32


class Spans(NamedTuple):
    """The windows along one axis. `fade` is how far their weights fall off towards their ends."""

    starts: list[int]
    length: int
    fade: int = 0

    def fits(self, cell: int) -> bool:
        return len(self.starts) == 1 or not any(n % cell for n in (*self.starts, self.length))

    def weights(self, cell: int) -> list[torch.Tensor]:
        """For each window, its share of each of its cells."""
        count = ceil_div(self.length, cell)
        centres = (torch.arange(count) + 0.5) * cell
        depth = torch.minimum(centres, centres.flip(0))
        weight = (depth / self.fade).clamp(max=1) ** 2 if self.fade else torch.ones(count)
        total = torch.zeros(self.starts[-1] // cell + count)
        for start in self.starts:
            total[start // cell :][:count] += weight
        return [weight / total[start // cell :][:count] for start in self.starts]


def plan_windows(size: tuple[int, ...], test_cfg: Mapping[str, Any] | None) -> tuple[Spans, Spans]:
    """The rows and columns of windows on a padded image. Without sliding windows there is one."""
    if not test_cfg or test_cfg.get('mode') != 'slide':
        return Spans([0], size[0]), Spans([0], size[1])
    plan = _even_spans if test_cfg.get('blend') else _mmseg_spans
    rows, columns = map(plan, size, test_cfg['crop_size'], test_cfg['stride'])
    return rows, columns


def _mmseg_spans(side: int, crop: int, stride: int) -> Spans:
    last = max(side - crop, 0)
    return Spans([*range(0, last, stride), last], min(side, crop))


def _even_spans(side: int, crop: int, stride: int) -> Spans:
    """As few and as small windows as still overlap by `crop - stride`."""
    if side <= crop:
        return Spans([0], side)
    overlap, count = crop - stride, ceil_div(side - crop, stride) + 1
    step = ceil_div(side - overlap, count * ALIGNMENT) * ALIGNMENT
    return _mmseg_spans(side, step + overlap, step)._replace(fade=overlap)


def blended_rows(
    run: Callable[[int, list[int]], Iterator[torch.Tensor]], rows: Spans, columns: Spans, cell: int
) -> Iterator[tuple[int, torch.Tensor]]:
    """The weighted mean of the windows' outputs, as bands (C, rows, columns), each with its top.

    `run(top, lefts)` yields the output (C, h, w) of each of those windows, with a value for every
    `cell` pixels.
    """
    across, ends = columns.weights(cell), [*rows.starts[1:], None]
    width = columns.starts[-1] // cell + len(across[0])
    unfinished = None
    for top, end, down in zip(rows.starts, ends, rows.weights(cell), strict=True):
        band = None
        for left, weight, output in zip(
            columns.starts, across, run(top, columns.starts), strict=True
        ):
            if band is None:
                band = output.new_zeros(len(down), width, len(output)).permute(2, 0, 1)
            place = band[:, : output.shape[1], left // cell :][:, :, : output.shape[2]]
            weights = down[: output.shape[1], None] * weight[: output.shape[2]]
            place.addcmul_(output, weights.to(output))
        assert band is not None
        if unfinished is not None:
            band[:, : unfinished.shape[1]] += unfinished
        finished = len(down) if end is None else (end - top) // cell
        unfinished = band[:, finished:].clone()
        yield top, band[:, :finished]


def several_windows(size: tuple[int, ...], test_cfg: Any) -> tuple[Spans, Spans] | None:
    """As `plan_windows`, but None if one window holds the image."""
    rows, columns = plan_windows(size, test_cfg)
    return (rows, columns) if len(rows.starts) * len(columns.starts) > 1 else None
