"""From logits (K, ...) to the best class at each pixel. One plane stands for two classes."""

from collections.abc import Iterable

import numpy as np

Size = tuple[int, int]
# Small enough for a CPU's cache, and for malloc to keep the memory from one image to the next.
FLOATS_AT_ONCE = 2**18


def best_class(logits: np.ndarray) -> np.ndarray:
    """As `argmax(0)`, which is ten times slower. A single plane is class 1 where it is positive."""
    if len(logits) == 1:
        return (logits[0] > 0).view(np.uint8)
    last = len(logits) - 1
    # Counted from the last class, so that a tie goes to the first.
    ranks = np.arange(last, -1, -1, dtype=np.min_scalar_type(last)).reshape(
        -1, *[1] * (logits.ndim - 1)
    )
    return last - ((logits == logits.max(0)).view(np.uint8) * ranks).max(0)


def enlarged_labels(chunks: Iterable[np.ndarray], old: Size, new: Size) -> np.ndarray:
    """The labels of logits that are resized bilinearly, from their row chunks (K, rows, W).

    A new pixel is a weighted mean of four old ones. Where those four have the same best class, so
    has the mean. Only the pixels along outlines are left to interpolate.
    """
    (top, bottom, down), columns = _neighbours(old[0], new[0]), _neighbours(old[1], new[1])
    parts, start, done = [], 0, 0
    last_row = None
    for logits in chunks:
        if last_row is not None:
            logits, start = np.concatenate([last_row, logits], 1), start - 1
        end = int(np.searchsorted(bottom, start + logits.shape[1]))
        rows = top[done:end] - start, bottom[done:end] - start, down[done:end]
        parts.append(_chunk_labels(np.ascontiguousarray(logits), *rows, *columns))
        last_row, start, done = logits[:, -1:], start + logits.shape[1], end
    return np.concatenate(parts)


def _neighbours(old: int, new: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new place: the old ones before and after it, and the weight of the second."""
    places = ((np.arange(new) + 0.5) * (old / new) - 0.5).clip(0, old - 1)
    before = places.astype(int)
    return before, np.minimum(before + 1, old - 1), (places - before).astype(np.float32)


def _chunk_labels(logits: np.ndarray, *neighbours: np.ndarray) -> np.ndarray:
    top, bottom, down, left, right, across = neighbours
    best, width, flat = best_class(logits), logits.shape[2], logits.reshape(len(logits), -1)
    first = best.take(left, 1)
    changes = first != best.take(right, 1)
    labels = first[top]
    mixed = np.flatnonzero((labels != first[bottom]) | changes[top] | changes[bottom])
    count = max(1, FLOATS_AT_ONCE // (4 * len(logits)))
    for pixels in (mixed[start : start + count] for start in range(0, len(mixed), count)):
        y, x = np.divmod(pixels, len(left))
        upper, lower = (
            _between(flat.take(row + left[x], 1), flat.take(row + right[x], 1), across[x])
            for row in (top[y] * width, bottom[y] * width)
        )
        labels.put(pixels, best_class(_between(upper, lower, down[y])))
    return labels


def _between(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    return first + share * (second - first)
