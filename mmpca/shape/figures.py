"""Figures of a basis. The package does not import this module, so it needs no matplotlib."""

import math
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from .basis import ShapeBasis

SHOWN_COMPONENTS = 64


def components_figure(basis: ShapeBasis) -> Figure:
    """The first components, in reading order. For a grid basis, those of its middle cell."""
    side, count = basis.patch_size, min(basis.num_components, SHOWN_COMPONENTS)
    tiles = _middle(basis.components, basis)[:count].reshape(count, side, side)
    columns, step = min(count, 16), side + max(1, side // 8)
    sheet = np.full((math.ceil(count / columns) * step, columns * step), np.nan)
    for index, tile in enumerate(tiles):
        top, left = (step * place for place in divmod(index, columns))
        sheet[top : top + side, left : left + side] = tile / max(np.abs(tile).max(), 1e-12)
    figure = Figure(figsize=(8, 0.45 + 8 * sheet.shape[0] / sheet.shape[1]), layout='constrained')
    axes = figure.add_subplot()
    axes.imshow(sheet, cmap='RdBu_r', vmin=-1, vmax=1, interpolation='nearest')
    cell = '' if basis.shared else ', middle cell'
    axes.set_title(f'Components 1 to {count} of {side}-pixel patches{cell}: red adds, blue removes')
    axes.set_axis_off()
    return figure


def spectrum_figure(basis: ShapeBasis) -> Figure:
    ratios = _middle(basis.explained_variance_ratio, basis)
    numbers = np.arange(1, len(ratios) + 1)
    figure = Figure(figsize=(6, 3.5), layout='constrained')
    axes = figure.add_subplot(xlabel='Component', ylabel='Share of the variance', yscale='log')
    axes.plot(numbers, np.maximum(ratios, 1e-9), '.-', label='in this component')
    axes.plot(numbers, np.maximum(1 - ratios.cumsum(), 1e-9), label='left after it')
    axes.set_title(f'{len(ratios)} components explain {ratios.sum():.1%}')
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def as_pixels(figure: Figure) -> np.ndarray:
    """RGB, (H, W, 3)."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[:, :, :3].copy()


def _middle(values: Any, basis: ShapeBasis) -> np.ndarray:
    cell = () if basis.shared else (values.shape[0] // 2, values.shape[1] // 2)
    return values[cell].cpu().numpy()
