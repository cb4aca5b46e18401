"""The models that `presets.py` trained, in ONNX Runtime: latency in one run, and test IoU."""

import argparse
import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import init_default_scope
from presets import SETS, config_of, data_of

import mmpca
from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.onnx_export import export_onnx
from mmpca.engine.predictor import Predictor
from mmpca.shape import iou
from mmpca.utils.tables import markdown_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path, help="the folder of the data sets' folders")
    parser.add_argument('--set', choices=SETS, default='crackforest', help='one with two classes')
    parser.add_argument('--models', nargs='+', default=['fast', 'unet'])
    parser.add_argument('--work-dir', type=Path, default='work_dirs/presets')
    options = parser.parse_args()
    init_default_scope('mmseg')
    data = data_of(options.data, options.set)
    predictors: dict[tuple[str, str], Any] = {}
    for name in options.models:
        checkpoint = (options.work_dir / options.set / name / 'last_checkpoint').read_text()
        load = functools.partial(Predictor, config_of(options.data, options.set, name), checkpoint)
        predictors[name, 'PyTorch'] = load()
        for runtime, images in ('ONNX', None), ('ONNX, int8', [each.path for each in data.train]):
            with tempfile.TemporaryDirectory() as folder:
                export_onnx(load(), Path(folder, 'model.onnx'), images)
                predictors[name, runtime] = mmpca.load(Path(folder, 'model.onnx'))
    image = data.test[0].photo()
    tasks = {key: functools.partial(each, image) for key, each in predictors.items()}
    seconds, rows = time_in_turn(tasks, rounds=30, seconds=5), []
    for key, predictor in predictors.items():
        overlaps = [iou(predictor(each.path) == 1, each.labels() == 1) for each in data.test]
        rows.append([*key, f'{1000 * seconds[key]:.1f}', f'{np.mean(overlaps):.4f}'])
    print(markdown_table(['Model', 'Runtime', 'Image to labels (ms)', 'Test IoU'], rows))


if __name__ == '__main__':
    main()
