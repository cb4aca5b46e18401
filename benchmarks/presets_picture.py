"""The README's picture: test images beside their annotations and a model's predictions.

    python benchmarks/presets_picture.py DATA

It needs the run of `fast` on Dubai from `presets.py`. The images are those at the upper and lower
quartile of pixel accuracy, so they are neither the best nor the worst.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from presets import data_of

import mmpca
from mmpca.datasets.masks.coding import IGNORE

LEGEND = {
    'building': '#d55e00',
    'land': '#e8dcc0',
    'road': '#555555',
    'vegetation': '#009e73',
    'water': '#56b4e9',
}


def painted(labels: np.ndarray) -> np.ndarray:
    """Unlabelled pixels are white."""
    palette = np.full((256, 3), 255, np.uint8)
    palette[: len(LEGEND)] = [list(bytes.fromhex(colour[1:])) for colour in LEGEND.values()]
    return palette[labels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--work-dir', type=Path, default='work_dirs/rivals')
    parser.add_argument('-o', '--out', default='docs/pictures/dubai.jpg')
    options = parser.parse_args()
    model = mmpca.load(options.work_dir / 'dubai' / 'fast' / 'model.safetensors')
    results = []
    for sample in data_of(options.data, 'dubai').test:
        truth, predicted = sample.labels(), model(sample.path)
        results.append(((truth == predicted)[truth != IGNORE].mean(), sample, truth, predicted))
    results.sort(key=lambda result: result[0])
    chosen = [results[len(results) * quarter // 4] for quarter in (3, 1)]
    heights = [truth.shape[0] / truth.shape[1] for _, _, truth, _ in chosen]
    figure = Figure(figsize=(10, 3.3 * sum(heights) + 0.7), layout='constrained')
    rows = figure.subplots(len(chosen), 3, height_ratios=heights)
    for row, (_, sample, truth, predicted) in zip(rows, chosen, strict=True):
        pictures = sample.photo(), painted(truth), painted(predicted)
        for axes, picture in zip(row, pictures, strict=True):
            axes.imshow(picture)
            axes.set_axis_off()
    for axes, title in zip(rows[0], ('Test image', 'Annotation', 'Prediction'), strict=True):
        axes.set_title(title)
    keys = [Patch(color=colour, label=name) for name, colour in LEGEND.items()]
    figure.legend(handles=keys, loc='outside lower center', ncols=len(keys), frameon=False)
    figure.savefig(options.out, dpi=120, pil_kwargs=dict(quality=85))


if __name__ == '__main__':
    main()
