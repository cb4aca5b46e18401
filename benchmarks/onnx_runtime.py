"""ONNX Runtime, in float32 and int8, against PyTorch: latency, agreement and test IoU."""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np
import torch
from mmseg.registry import DATASETS

from mmpca.benchmarking.timing import time_in_turn
from mmpca.config_files import config_scope, read_config
from mmpca.datasets.images import read_photo
from mmpca.engine.loading import build_model
from mmpca.engine.onnx_export import calibration_photos, export_onnx, open_session, quantise
from mmpca.engine.predictor import Predictor
from mmpca.shape import iou
from mmpca.shape.masks import resize_labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('checkpoint')
    options = parser.parse_args()
    config = read_config(options.config, {'default_hooks.precision.precision': 'float32'})
    predictor = Predictor(config, options.checkpoint, 'cpu')
    with config_scope(config):
        train = DATASETS.build(config.train_dataloader.dataset)
        test = DATASETS.build(config.test_dataloader.dataset)
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f'{name}.onnx') for name in ('float32', 'int8')}
        export_onnx(build_model(config, options.checkpoint), files['float32'])
        photos = calibration_photos(config, [pair.photo for pair in train.pairs])
        quantise(files['float32'], files['int8'], photos)
        sessions = {name: open_session(path) for name, path in files.items()}
        megabytes = {name: round(path.stat().st_size / 1e6, 1) for name, path in files.items()}

    def logits(name: str, prepared: dict) -> torch.Tensor:
        if name == 'PyTorch':
            return predictor.infer([prepared])[0]
        rgb = prepared['inputs'].numpy()[::-1].transpose(1, 2, 0)
        return torch.from_numpy(sessions[name].run(None, {'images': rgb[None]})[1][0])

    square = predictor.prepare(np.random.default_rng(0).integers(0, 256, (384, 384, 3), np.uint8))
    tasks = {name: functools.partial(logits, name, square) for name in ('PyTorch', *sessions)}
    seconds = time_in_turn(tasks, rounds=30, seconds=10)
    photos_read = (read_photo(pair.photo) for pair in test.pairs)
    inputs = [(predictor.prepare(photo), photo.shape) for photo in photos_read]
    truths = [test.coding.read(pair.mask, pair.photo) for pair in test.pairs]
    masks = {}
    for name in tasks:
        masks[name] = [predictor.labels(logits(name, each), shape) for each, shape in inputs]
        same = [np.mean(a == b) for a, b in zip(masks[name], masks['PyTorch'], strict=True)]
        overlaps = [
            iou(resize_labels(mask, truth.shape) == 1, truth == 1)
            for mask, truth in zip(masks[name], truths, strict=True)
        ]
        print(
            f'{name}: {1000 * seconds[name]:.1f} ms, IoU {np.mean(overlaps):.4f}; the same as '
            f'PyTorch on {np.mean(same):.4%} of pixels, and in the worst photo {min(same):.4%}'
        )
    print('Megabytes:', megabytes)


if __name__ == '__main__':
    main()
