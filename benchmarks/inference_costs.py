"""What inference costs beyond the network, as ratios within one run. Linux only."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
import torch
import torch.nn.functional as F
from PIL import Image

import mmpca
from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.loading import build_model
from mmpca.engine.outputs.prediction_files import PredictionFiles
from mmpca.engine.predictor import Predictor
from mmpca.modelfile.checkpoint import read_checkpoint, write_model_file
from mmpca.modelfile.spec import ModelSpec
from mmpca.models.inference import network_input
from mmpca.shape.scores import Scores
from mmpca.utils.tables import markdown_table

Row = tuple[str, str, str]
MMPCA = (sys.executable, '-m', 'mmpca')


def mosaic(images: list[np.ndarray], height: int, width: int) -> np.ndarray:
    """Real images side by side at their own scale, so that the masks are as busy as real ones."""
    tile = np.hstack([each[: min(map(len, images))] for each in images[:4]])
    return np.tile(tile, (-(-height // len(tile)), -(-width // tile.shape[1]), 1))[
        :height, :width
    ].copy()


def samples(folder: str) -> list[np.ndarray]:
    return [
        np.broadcast_to(p := s.photo(), (*p.shape[:2], 3)) for s in mmpca.read_data(folder).test[:8]
    ]


def bare_network(predictor: Predictor, image: np.ndarray) -> Callable[[], Any]:
    """The forward pass alone, on the whole image as a tensor that is ready."""
    scaled = torch.from_numpy(predictor.scaled_input(image, 'The image'))
    inputs = network_input(predictor.model, scaled[None])
    return torch.no_grad()(lambda: predictor.model(inputs, mode='tensor'))


def compared(name: str, ours: Callable[[], Any], other: Callable[[], Any], rounds: int) -> Row:
    seconds = time_in_turn({'ours': ours, 'other': other}, rounds, seconds=20)
    times = ' and '.join(f'{1000 * seconds[key]:.1f} ms' for key in ('ours', 'other'))
    return name, times, f'{seconds["ours"] / seconds["other"]:.3g}'


def process(*command: Any) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a command, which a small parent has to start."""
    parent = (
        'import os, subprocess, sys; child = subprocess.Popen(sys.argv[1:], stdout=2); '
        '_, status, usage = os.wait4(child.pid, 0); print(usage.ru_maxrss); sys.exit(bool(status))'
    )
    start = time.perf_counter()
    done = subprocess.run([sys.executable, '-c', parent, *map(str, command)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode()[-2000:])
    return time.perf_counter() - start, int(done.stdout) * 1024 / 1e9


def data_set(folder: Path, image: np.ndarray, labels: np.ndarray) -> Path:
    """With one large test image, and a small one for the training split."""
    for name, side in ('large', None), ('small', 64):
        for kind, pixels, suffix in ('images', image, 'jpg'), ('masks', labels, 'png'):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[:side, :side]).save(folder / kind / f'{name}.{suffix}')
    (folder / 'test.txt').write_text('large')
    return folder


def with_classes(model: Path, count: int, out: Path) -> Path:
    """The model with random coefficients for `count` classes."""
    checkpoint = read_checkpoint(model)
    config = checkpoint.config()
    config.model.decode_head.num_classes = count
    network = build_model(config, None)
    weights = {k: v for k, v in checkpoint.weights.items() if 'conv_seg' not in k}
    network.load_state_dict(weights, strict=False)
    write_model_file(out, network, ModelSpec.from_config(config, {}, network))
    return out


def overhead(model: Path, images: list[np.ndarray]) -> Iterator[Row]:
    predictor = mmpca.load(model)
    for side, rounds in (512, 40), (2048, 8):
        image = mosaic(images, side, side)
        ours, bare = functools.partial(predictor.predict, image), bare_network(predictor, image)
        yield compared(f'`predict` at {side}², and the bare network', ours, bare, rounds)
    paths = [Path(f'{number}.jpg') for number in range(64)]
    for path, image in zip(paths, images * 64, strict=False):
        Image.fromarray(image).save(path, quality=90)
    networks = [bare_network(predictor, image) for image in (images * 64)[:64]]
    yield compared(
        'A folder of 64 JPEGs to masks, and the bare network',
        lambda: PredictionFiles(
            predictor, paths, Path(tempfile.mkdtemp(dir='.')), ['masks']
        ).write_all(),
        lambda: [len(network()) for network in networks],
        rounds=4,
    )


def memory(model: Path, images: list[np.ndarray]) -> Iterator[Row]:
    peaks: dict[str, list[float]] = {'predict': [], 'test': []}
    for count in 150, 3:
        file = with_classes(model, count, Path(f'{count}.safetensors'))
        cells = np.uint8(np.arange(240).reshape(15, 16) % count)
        labels = cv2.resize(cells, (3000, 2000), interpolation=cv2.INTER_NEAREST)  # type: ignore[call-overload]
        folder = data_set(Path(f'classes_{count}'), mosaic(images, 2000, 3000), labels)
        peaks['test'].append(process(*MMPCA, 'test', file, folder, '--mask-values', 'ids')[1])
        peaks['predict'].append(process(*MMPCA, 'predict', file, folder / 'images')[1])
    for name, (many, few) in peaks.items():
        title = f'Peak memory of `{name}` at 6 megapixels, for 150 and for 3 classes'
        yield title, f'{many:.2f} and {few:.2f} GB', f'{many / few:.3g}'


def labels(model: Path, images: list[np.ndarray]) -> Iterator[Row]:
    yield _labels('trained', model, images)
    yield _labels('random', with_classes(model, 150, Path('random.safetensors')), images)


@torch.no_grad()
def _labels(kind: str, model: Path, images: list[np.ndarray]) -> Row:
    """MMSeg's way is a 1×1 convolution on the same features, a bilinear resize and `argmax`."""
    predictor, size = mmpca.load(model), (1024, 2048)
    image = torch.from_numpy(mosaic(images, *size))[None]
    head, count = predictor.model.decode_head, len(predictor.classes)
    levels = predictor.model.extract_feat(network_input(predictor.model, image))
    features, output = (
        head.features(levels, size),
        head.patch_outputs(levels, size)[0].cpu().numpy(),
    )
    stock = torch.nn.Conv2d(features.shape[1], count, 1).to(features.device)
    return compared(
        f"The network's output to labels for {count} {kind} classes at 1024×2048, and MMSeg's way",
        lambda: Scores(output, size, head.decoder()).labels(size),
        lambda: F.interpolate(stock(features), size, mode='bilinear')[0].argmax(0).cpu(),
        rounds=3,
    )


def commands(model: Path, images: list[np.ndarray]) -> Iterator[Row]:
    image = mosaic(images, 3000, 4000)
    folder = data_set(Path('large'), image, mmpca.load(model)(image))
    yield compared(
        '`mmpca test` at 12 megapixels, and `mmpca predict`',
        lambda: process(*MMPCA, 'test', model, folder),
        lambda: process(*MMPCA, 'predict', model, folder / 'images/large.jpg'),
        rounds=2,
    )
    Image.fromarray(images[0]).save('photo.jpg')
    yield compared(
        'Start to first mask, and `import torch`',
        lambda: process(*MMPCA, 'predict', model, 'photo.jpg'),
        lambda: process(sys.executable, '-c', 'import torch'),
        rounds=3,
    )
    yield compared(
        '`mmpca train --help`, and `import torch`',
        lambda: process(*MMPCA, 'train', '--help'),
        lambda: process(sys.executable, '-c', 'import torch'),
        rounds=3,
    )


def huge(model: Path, images: list[np.ndarray]) -> Iterator[Row]:
    predictor, seconds = mmpca.load(model), []
    for side in 10_000, 6_000:
        tifffile.imwrite(f'{side}.tif', mosaic(images, side, side), tile=(512, 512))
        start = time.perf_counter()
        predictor.predict(f'{side}.tif')
        seconds.append((time.perf_counter() - start) / side**2 * 1e9)
    times = '{:.1f} and {:.1f} ms'.format(*seconds)
    yield 'A megapixel of a TIFF of 100, and of one of 36', times, f'{seconds[0] / seconds[1]:.3g}'
    Image.fromarray(mosaic(images, 10_000, 10_000)).save('10000.jpg')
    for name in '10000.tif', '10000.jpg':
        taken, peak = process(*MMPCA, 'predict', model, name, '--outputs', 'masks')
        yield f'`mmpca predict` on 100 megapixels, {name[-3:]}', f'{taken:.0f} s, {peak:.2f} GB', ''


PARTS = {part.__name__: part for part in (overhead, memory, labels, commands, huge)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model', type=Path, help='a model file')
    parser.add_argument('folder', help='its data set')
    parser.add_argument('--parts', nargs='+', choices=PARTS, required=True)
    options = parser.parse_args()
    model, images, home = options.model.absolute(), samples(options.folder), Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rows = [row for name in options.parts for row in PARTS[name](model, images)]
        os.chdir(home)
    print(markdown_table(['Measured', 'Values', 'Ratio'], rows))


if __name__ == '__main__':
    main()
