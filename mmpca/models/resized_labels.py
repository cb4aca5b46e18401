"""The labels of bilinearly resized logits, without resizing the logits.

A new pixel is a weighted mean of four old ones. Where those four have the same winner, so has the
mean. Only the pixels along outlines are left to interpolate.
"""

from collections.abc import Iterable

import torch

# Small enough for a CPU's cache.
FLOATS_AT_ONCE = 2**20


def resized_labels(
    bands: Iterable[torch.Tensor], old: tuple[int, ...], new: tuple[int, ...]
) -> torch.Tensor:
    """`bands` are the rows of logits of size `old`, top first and a few at a time: (rows, W, K)."""
    (top, bottom, down), columns = _neighbours(old[0], new[0]), _neighbours(old[1], new[1])
    parts, start, done = [], 0, 0
    last_row = None
    for band in bands:
        if last_row is not None:
            band, start = torch.cat([last_row, band]), start - 1
        end = int(torch.searchsorted(bottom, start + len(band)))
        rows = top[done:end] - start, bottom[done:end] - start, down[done:end]
        parts.append(
            _band_labels(band.contiguous(), *(t.to(band.device) for t in (*rows, *columns)))
        )
        last_row, start, done = band[-1:], start + len(band), end
    return torch.cat(parts)


def _neighbours(old: int, new: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For each new place: the old ones before and after it, and the weight of the second."""
    places = ((torch.arange(new) + 0.5) * (old / new) - 0.5).clamp(0, old - 1)
    before = places.long()
    return before, (before + 1).clamp(max=old - 1), places - before


def _band_labels(logits: torch.Tensor, *neighbours: torch.Tensor) -> torch.Tensor:
    top, bottom, down, left, right, across = neighbours
    winners = logits.max(2).indices.short()
    first = winners.index_select(1, left)
    changes = first != winners.index_select(1, right)
    labels = first.index_select(0, top)
    is_mixed = labels != first.index_select(0, bottom)
    is_mixed |= changes.index_select(0, top) | changes.index_select(0, bottom)
    for pixels in is_mixed.nonzero().split(max(1, FLOATS_AT_ONCE // logits.shape[2])):
        y, x = pixels.T
        upper, lower = (
            logits[row, left[x]].lerp_(logits[row, right[x]], across[x, None])
            for row in (top[y], bottom[y])
        )
        labels[y, x] = upper.lerp_(lower, down[y, None]).max(1).indices.short()
    return labels
