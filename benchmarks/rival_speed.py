"""The speed of `fast` against YOLO26n-sem and U-Net, and of an exported model, on one thread.

A model of objects is timed against YOLO26n-seg and Cellpose 3 instead.
All that is compared is timed in turn, so the ratios hold even on a machine whose speed varies.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from mmengine.config import Config
from PIL import Image

import mmpca
from mmpca.api.model_data import scored_dataset
from mmpca.benchmarking.batches import typical_image
from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.export import write_onnx
from mmpca.engine.onnx_backend import RUNTIMES
from mmpca.engine.predictor import Predictor
from mmpca.modelfile.checkpoint import read_checkpoint
from mmpca.planning.presets import PRESETS, RESNET
from mmpca.planning.recipe import Recipe
from mmpca.shape import iou
from mmpca.utils.config_parts import has_object_head
from mmpca.utils.precision import best_dtype
from mmpca.utils.tables import markdown_table

SIDE, ROUNDS = 512, 15
# Each with its number of classes.
RECIPES = {
    '8-pixel patches, 2 classes': (Recipe(None, (256, 256), 8, 16, False, False), 2),
    '4-pixel patches, 7 classes': (Recipe(None, (96, 96), 4, 10, True, False), 7),
}
# In the earlier release's process: predict the image once for each line that comes in.
EARLIER = """
import sys, cv2, mmpca, numpy
cv2.setNumThreads(1)
model, image = mmpca.load(sys.argv[1], 'cpu'), numpy.load(sys.argv[2])
for _ in sys.stdin:
    model(image)
    print('done', flush=True)
"""

Task = Callable[[], object]
# By our network, the runtime, and whose task it is. Ours comes first.
Race = dict[tuple[str, str, str], Task]


def in_each_runtime(predictor: Predictor, path: Path) -> dict[str, Predictor]:
    write_onnx(predictor, path)
    return {name: mmpca.load(path, runtime=name) for name in RUNTIMES}  # type: ignore[arg-type]


def untrained(model: dict, path: Path) -> dict[str, Predictor]:
    """Weights make no difference to the time."""
    hooks = [dict(type='PrecisionHook', precision='auto')]
    config = Config(
        dict(model=model, test_pipeline=[dict(type='PackSegInputs')], custom_hooks=hooks)
    )
    exported = in_each_runtime(Predictor(config, None, 'cpu'), path)
    return {'PyTorch': Predictor(config, None, 'cpu'), **exported}


def bare_network(
    rival: str, classes: int, side: int, python: Path, folder: Path
) -> dict[str, Task]:
    """In each runtime, on an input that is ready."""
    script, path = Path(__file__).with_name('rival_networks.py'), folder / f'{rival}_{classes}'
    command = map(str, [python, script, rival, classes, side, path])
    subprocess.run(list(command), check=True, stdout=subprocess.DEVNULL)
    images = torch.rand(1, 3, side, side)
    dtype = best_dtype(images.device)
    network = torch.jit.load(f'{path}.pt').to(dtype)
    ready = images.to(dtype, memory_format=torch.channels_last)
    tasks: dict[str, Task] = {'PyTorch': torch.no_grad()(functools.partial(network, ready))}
    for name, open_network in RUNTIMES.items():
        run = open_network(Path(f'{path}.onnx').read_bytes(), 'cpu', exact=False)
        tasks[name] = functools.partial(run, images.numpy())
    return tasks


def semantic_rivals(image: np.ndarray, python: Path, folder: Path) -> str:
    import presets_peers  # noqa: F401  # it registers the U-Net, and must come after mmpca

    tasks: Race = {}
    for name, (recipe, classes) in RECIPES.items():
        ours = recipe.model(recipe.network(PRESETS['fast']), classes)
        smp = dict(architecture='unet', encoder=RESNET, classes=classes)
        unet = ours | dict(
            backbone=dict(smp, type='SmpNetwork'),
            decode_head=dict(type='LogitsHead', num_classes=classes),
        )
        for kind, model in ('ours', ours), ('U-Net', unet):
            for runtime, predictor in untrained(model, folder / f'{kind}{classes}.onnx').items():
                tasks[name, runtime, kind] = functools.partial(predictor, image)
        for runtime, task in bare_network('YOLO26n-sem', classes, SIDE, python, folder).items():
            tasks[name, runtime, "YOLO26n-sem's bare network"] = task
    return race(tasks)


def object_rivals(model: Path, data: str, python: Path, folder: Path) -> str:
    """Cellpose's time for its masks depends on trained weights. Leaving it out favours Cellpose."""
    ours = mmpca.load(model, 'cpu')
    side = ours.spec.long_side or SIDE  # on a larger image, ours alone would run in tiles
    pixels = typical_image(scored_dataset(model, None, data), side)
    image = pixels.flip(0).permute(1, 2, 0).contiguous().numpy()
    name, tasks = f'{ours.predict(image, scale=1).object_ids.max()} objects at {side}', Race()
    predictors = {'PyTorch': mmpca.load(model, 'cpu')} | in_each_runtime(ours, folder / 'ours.onnx')
    for runtime, predictor in predictors.items():
        tasks[name, runtime, 'ours'] = functools.partial(predictor.predict, image, scale=1)
    for rival in ('YOLO26n-seg', 'Cellpose 3'):
        for runtime, task in bare_network(rival, len(ours.classes), side, python, folder).items():
            tasks[name, runtime, f"{rival}'s bare network"] = task
    return race(tasks)


def race(tasks: Race) -> str:
    seconds, rows = time_in_turn(tasks, ROUNDS, seconds=5), []
    _, *rivals = kinds = list(dict.fromkeys(key[2] for key in tasks))
    for name, runtime in dict.fromkeys(key[:2] for key in tasks):
        own, *others = (seconds[name, runtime, kind] for kind in kinds)
        times = [f'{1000 * each:.1f}' for each in (own, *others)]
        rows.append([name, runtime, *times, *(f'{each / own:.2f}' for each in others)])
    header = ['Ours', 'Runtime', 'Image to labels (ms)', *(f'{each} (ms)' for each in rivals)]
    return markdown_table([*header, *(f'Times {each}' for each in rivals)], rows)


def exported(model: Path, data: str, image: np.ndarray, earlier: Path | None, folder: Path) -> str:
    read = mmpca.read_data(data)
    predictors = {'PyTorch': mmpca.load(model, 'cpu')}
    predictors |= in_each_runtime(mmpca.load(model, 'cpu'), folder / 'model.onnx')
    write_onnx(mmpca.load(model, 'cpu'), folder / 'int8.onnx', read)
    for name in RUNTIMES:
        predictors[f'{name}, int8'] = mmpca.load(folder / 'int8.onnx', runtime=name)  # type: ignore[arg-type]
    tasks: dict[str, Task] = {}
    if earlier:
        tasks['PyTorch, earlier release'] = earlier_release(earlier, model, image, folder)
    tasks |= {name: functools.partial(each, image) for name, each in predictors.items()}
    seconds, rows = time_in_turn(tasks, ROUNDS, seconds=2), []
    for name, taken in seconds.items():
        predict = predictors.get(name)
        overlaps = [iou(predict(s.path) == 1, s.labels() == 1) for s in read.test if predict]
        score = f'{np.mean(overlaps):.4f}' if overlaps else ''
        rows.append(
            [name, f'{1000 * taken:.1f}', f'{next(iter(seconds.values())) / taken:.2f}', score]
        )
    return markdown_table(['Runtime', 'Image to labels (ms)', 'Times the first', 'Test IoU'], rows)


def earlier_release(checkout: Path, model: Path, image: np.ndarray, folder: Path) -> Task:
    np.save(folder / 'image.npy', image)
    command = [sys.executable, '-c', EARLIER, str(model.absolute()), str(folder / 'image.npy')]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    process = subprocess.Popen(command, cwd=checkout, **pipes)  # type: ignore[call-overload]

    def predict() -> None:
        print(file=process.stdin)
        if 'done\n' not in process.stdout:
            sys.exit('The earlier release cannot run this model: give one that it has trained.')

    predict()
    return predict


def start_up(image: np.ndarray, folder: Path) -> str:
    Image.fromarray(image).save(folder / 'image.jpg')

    def commands() -> Iterator[tuple[str, list[object]]]:
        yield 'import torch', ['-c', 'import torch']
        for name in RUNTIMES:
            files = [folder / 'model.onnx', folder / 'image.jpg', '-o', folder / name]
            options = ['--outputs', 'masks', '--runtime', name]
            yield f'mmpca predict, in {name}', ['-m', 'mmpca', 'predict', *files, *options]

    run = functools.partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    tasks = {n: functools.partial(run, [sys.executable, *map(str, c)]) for n, c in commands()}
    seconds = time_in_turn(tasks, rounds=3, seconds=10)
    rows = [[n, f'{s:.2f}', f'{s / seconds["import torch"]:.2f}'] for n, s in seconds.items()]
    return markdown_table(['From start to end', 'Seconds', 'Share of the first'], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('model', type=Path, help='a model file of two classes, or of objects')
    parser.add_argument('folder', help='its data set')
    parser.add_argument('--yolo-python', type=Path, help='of the environment of the rivals')
    parser.add_argument('--earlier', type=Path, help='a checkout of an earlier release')
    options = parser.parse_args()
    os.environ['OMP_NUM_THREADS'] = '1'
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    image = cv2.resize(mmpca.read_data(options.folder).test[0].photo(), (SIDE, SIDE))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if has_object_head(read_checkpoint(str(options.model)).config()):
            if not options.yolo_python:
                parser.error('a model of objects needs --yolo-python')
            print(object_rivals(options.model, options.folder, options.yolo_python, folder))
            return
        if options.yolo_python:
            print(semantic_rivals(image, options.yolo_python, folder), end='\n\n', flush=True)
        print(exported(options.model, options.folder, image, options.earlier, folder), end='\n\n')
        print(start_up(image, folder))


if __name__ == '__main__':
    main()
