"""The page of `mmpca explain`."""

from pathlib import Path

import numpy as np

from ..engine.explanation import Explanation, Patches
from .layers import Legend
from .pages import render
from .scenes import PAGE_BYTES, Scene, deflated, window

# Coefficients are stored as multiples of this, in 16 bits. A browser decodes so many in seconds.
UNIT, MAX_COEFFICIENTS = 1 / 128, 2**23


def explorer_page(
    explanation: Explanation,
    path: Path,
    truth: np.ndarray | None,
    point: tuple[int, int] | None,
    command: str,
) -> str:
    """`point` is the (y, x) to start at, and `command` writes this page again."""
    legend = Legend(explanation.classes, explanation.palette)
    layers = legend.layers(truth, explanation.prediction.labels, explanation.prediction.confidence)
    scene = Scene(path.name, explanation.image, layers)
    y, x = point or scene.focus()
    patches, spent = _pack(explanation.patches, scene.size, (y, x))
    data = dict(
        stem=path.stem,
        command=command,
        point=(x + 0.5, y + 0.5),
        classes=legend.classes,
        palette=legend.colours,
        errorKinds=legend.error_kinds[:, : len(legend.classes)].tolist(),
        patches=patches,
        scene=scene.pack(PAGE_BYTES - spent, (y, x)),
    )
    return render('explorer.html', title=path.name, data=data)


def _pack(
    patches: Patches, image_size: tuple[int, ...], point: tuple[int, int]
) -> tuple[dict[str, object], int]:
    """As many around `point` as fit into half the page, and the bytes that they take."""
    grid, scale = patches.output.shape[1:], np.divide(patches.size, image_size)
    shapes, count = patches.decoder.shapes, patches.components.shape[-2]
    centre = (np.multiply(point, scale) // patches.side).astype(int).tolist()
    side = max(grid)
    while True:
        rows, columns = window(grid, centre, side)
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if height * width * shapes * count <= MAX_COEFFICIENTS:
            # A patch's coefficients lie together: (h, w, shapes, Q).
            units = patches.coefficients((rows, columns)).transpose(2, 3, 0, 1) / UNIT
            packed = deflated(units.round().clip(-(2**15), 2**15 - 1).astype('<i2'))
            if len(packed) <= PAGE_BYTES // 2:
                break
        side = side * 7 // 8
    offset, components = (deflated(a.astype('<f4')) for a in (patches.offset, patches.components))
    data = dict(
        top=rows.start,
        left=columns.start,
        rows=height,
        columns=width,
        shapes=shapes,
        count=count,
        side=patches.side,
        shared=patches.offset.ndim == 1,
        size=patches.size,
        scale=scale.tolist(),
        unit=UNIT,
        offset=offset,
        components=components,
        coefficients=packed,
    )
    return data, len(packed + offset + components)
