"""Figures of a prediction's coefficients, and of the shapes that a basis reconstructs worst."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..engine.explanation import Explanation
from ..shape.masks import resize, size_for_long_side

SHOWN_MAPS, WORST_CASES, PANEL_SIDE = 7, 8, 512
# By 2·truth + reconstruction: right background, added, lost, right foreground.
ERROR_COLOURS = np.array([[255, 255, 255], [0, 114, 255], [230, 60, 0], [190, 190, 190]], np.uint8)


class Reconstruction(NamedTuple):
    name: str
    iou: float
    mask: np.ndarray
    restored: np.ndarray


def coefficients_figure(explanation: Explanation) -> Figure:
    """The image, and the first coefficient maps of the class that covers most of it."""
    patches, classes = explanation.patches, explanation.classes
    areas = np.bincount(explanation.prediction.labels[::4, ::4].ravel(), minlength=len(classes))
    label = 1 if patches.decoder.shapes == 1 else int(areas[: len(classes)].argmax())
    shape, patch = min(label, patches.decoder.shapes - 1), patches.side
    maps = patches.coefficients(shapes=slice(shape, shape + 1))[0, :SHOWN_MAPS]
    height, width = patches.size
    figure, (first, *others) = _panels(1 + len(maps), height / width)
    figure.suptitle(f'Coefficients of {_plain(classes[label])}', parse_math=False)
    first.imshow(resize(explanation.image, size_for_long_side(patches.size, PANEL_SIDE)))
    for number, (axes, values) in enumerate(zip(others, maps, strict=True), start=1):
        limit = max(float(np.abs(values).max()), 1e-6)
        extent = (0, patch * values.shape[1], patch * values.shape[0], 0)
        axes.imshow(values, cmap='RdBu_r', vmin=-limit, vmax=limit, extent=extent)
        axes.set(xlim=(0, width), ylim=(height, 0), title=f'{number}: ±{limit:.2g}')
    return figure


def worst_cases_figure(cases: Sequence[Reconstruction]) -> Figure:
    figure, panels = _panels(len(cases), 1.15)
    figure.suptitle('The worst reconstructions: orange is lost, blue is added')
    for axes, case in zip(panels, cases, strict=True):
        kinds = 2 * case.mask.view(np.uint8) + case.restored
        rows, columns = (np.flatnonzero(kinds.any(axis)) for axis in (1, 0))
        if len(rows):
            kinds = np.pad(kinds[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 2)
        picture = ERROR_COLOURS[kinds]
        if max(kinds.shape) > PANEL_SIDE:
            picture = resize(picture, size_for_long_side(kinds.shape, PANEL_SIDE))
        axes.imshow(picture)
        axes.set_title(f'{_plain(case.name)}: {case.iou:.3f}', fontsize='small', parse_math=False)
    return figure


def _panels(count: int, aspect: float) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, 4), math.ceil(count / 4)
    height = 0.4 + rows * (0.3 + 2.4 * min(aspect, 2))
    figure = Figure(figsize=(max(2.5 * columns, 6), height), layout='constrained')
    panels = [figure.add_subplot(rows, columns, n + 1, xticks=[], yticks=[]) for n in range(count)]
    return figure, panels


def _plain(text: str) -> str:
    """A file name may hold bytes that are no text."""
    return text.encode(errors='replace').decode()
