"""Model files in ONNX Runtime, in float32 and int8: their latency in one run, and test IoU."""

import argparse
import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import mmpca
from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.onnx_export import export_onnx
from mmpca.shape import iou
from mmpca.tables import markdown_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        'folder', help='the data set of two classes that the models were trained on'
    )
    parser.add_argument('models', nargs='+', type=Path)
    parser.add_argument('--size', type=int, default=512, help='side of the timed image')
    options = parser.parse_args()
    data = mmpca.read_data(options.folder)
    predictors: dict[tuple[str, str], Any] = {}
    for model in options.models:
        name = model.absolute().parent.name
        predictors[name, 'PyTorch'] = mmpca.load(model, 'cpu')
        for runtime, images in ('ONNX', None), ('ONNX, int8', [each.path for each in data.train]):
            with tempfile.TemporaryDirectory() as folder:
                export_onnx(mmpca.load(model, 'cpu'), Path(folder, 'model.onnx'), images)
                predictors[name, runtime] = mmpca.load(Path(folder, 'model.onnx'))
    image = np.resize(data.test[0].photo(), (options.size, options.size, 3))
    tasks = {key: functools.partial(each.predict, image) for key, each in predictors.items()}
    seconds, rows = time_in_turn(tasks, rounds=30, seconds=5), []
    for key, predictor in predictors.items():
        overlaps = [iou(predictor(each.path) == 1, each.labels() == 1) for each in data.test]
        rows.append([*key, f'{1000 * seconds[key]:.1f}', f'{np.mean(overlaps):.4f}'])
    print(markdown_table(['Model', 'Runtime', 'Image to labels (ms)', 'Test IoU'], rows))


if __name__ == '__main__':
    main()
