"""The table with a row for each object."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...datasets.images import Header
from ...objects.found import Objects
from ...objects.measuring import Geometry
from ...utils.tables import Cell, write_csv
from .annotations import on_map

Row = dict[str, Cell]
COLUMNS = (
    'image', 'id', 'class', 'score', 'area', 'centroid_x', 'centroid_y',
    'box_left', 'box_top', 'box_width', 'box_height', 'perimeter',
)  # fmt: skip
CHUNK_PIXELS = 2**24


def object_rows(
    objects: Objects, classes: Sequence[str], header: Header, read: Callable[[slice], np.ndarray]
) -> list[Row]:
    """`read` gives rows of the image. The caller adds the image's name."""
    rows: list[Row] = []
    means, centroids = _channel_means(objects, read), []
    for index, (box, mask) in enumerate(objects.masks()):
        shape, (height, width) = Geometry.of(box, mask), mask.shape
        score = None if objects.scores is None else float(objects.scores[index])
        values = (
            index + 1, classes[objects.labels[index]], score, shape.area, shape.x, shape.y,
            box[1].start, box[0].start, width, height, shape.perimeter(),
        )  # fmt: skip
        row: Row = dict(zip(COLUMNS[1:], values, strict=True))
        row |= {f'mean_{n}': mean for n, mean in enumerate(means[index].tolist(), start=1)}
        if size := header.pixel_size:
            row.update(
                unit=size.unit,
                physical_area=shape.area * size.height * size.width,
                physical_perimeter=shape.perimeter(size.height, size.width),
                physical_x=shape.x * size.width,
                physical_y=shape.y * size.height,
            )
        rows.append(row)
        centroids.append((shape.x + 0.5, shape.y + 0.5))
    if header.georeference and rows:
        for row, (x, y) in zip(rows, on_map(np.array(centroids), header.georeference), strict=True):
            row.update(map_x=x, map_y=y)
    return rows


def write_table(path: Path, rows: Sequence[Row]) -> None:
    """A column that no row has is left out."""
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    write_csv(path, columns, ([row.get(name) for name in columns] for row in rows))


def _channel_means(objects: Objects, read: Callable[[slice], np.ndarray]) -> np.ndarray:
    """(objects, channels), of the values that the file stores."""
    (height, width), count = objects.ids.shape, len(objects.labels)
    step, sums = max(1, CHUNK_PIXELS // width), np.zeros(())
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        inside = objects.ids[rows] > 0
        ids, values = objects.ids[rows][inside] - 1, read(rows)[inside]
        sums = sums + np.array([np.bincount(ids, channel, count) for channel in values.T])
    return (sums / objects.areas()).T
