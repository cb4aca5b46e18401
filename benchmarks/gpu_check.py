"""Trains, tests, predicts and exports each kind of model on a GPU, and compares with the CPU.

The data is generated and all weights start at random, so nothing is downloaded.
"""

import argparse
import contextlib
import io
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

os.environ['HF_HUB_OFFLINE'] = '1'

import numpy as np
from mmengine.config import Config
from mmengine.logging import MessageHub
from PIL import Image

import mmpca
from mmpca import cli
from mmpca.datasets.synthetic import write_synthetic_shapes
from mmpca.utils.config_files import read_config
from mmpca.utils.config_parts import InputKind, dataset_of, input_kind, is_for_mmdet, readers_of
from mmpca.utils.devices import choose_device

Result = TypeVar('Result')
# Half precision moves a few pixels at the outlines.
LEAST_AGREEMENT, MOST_SCORE_GAP = 0.99, 0.03
MANY_CLASSES, TEST_IMAGES = 12, 4
COLUMNS = (
    'Model', 'Train (s)', 'Step (ms)', 'Waiting for data', 'Test (s)', 'Score', 'On the CPU',
    'Predict (s)', 'Same pixels', 'Export (s)', 'Same in ONNX',
)  # fmt: skip


@dataclass(frozen=True)
class Setting:
    folder: Path
    device: str
    steps: int
    size: int
    images: int


def write_data(setting: Setting, name: str, images: int, classes: int = 2) -> Path:
    """With more than two classes, each is a stripe of the shapes."""
    root = setting.folder / name
    write_synthetic_shapes(root, images + TEST_IMAGES, (setting.size, setting.size))
    masks = sorted((root / 'masks').iterdir())
    for path in masks:
        mask = np.array(Image.open(path)) > 0
        stripes = 1 + np.arange(setting.size) * 2 * classes // setting.size % (classes - 1)
        Image.fromarray((mask * stripes).astype(np.uint8)).save(path)
    for split, paths in (('train', masks[:images]), ('test', masks[images:])):
        (root / f'{split}.txt').write_text('\n'.join(path.stem for path in paths))
    return root


def planned(
    setting: Setting, name: str, classes: int = 2, preset: str = 'fast', instances: bool = False
) -> Config:
    """A plan for so few steps or images runs no trial, which would need pretrained weights."""
    if preset == 'instant':
        return mmpca.plan(write_data(setting, name, 2), preset=preset, device=setting.device)
    root = write_data(setting, name, setting.images, classes)
    config = mmpca.plan(root, steps=1, preset=preset, instances=instances, device=setting.device)
    config.train_cfg.update(max_iters=setting.steps, val_interval=max(1, setting.steps // 2))
    config.default_hooks.checkpoint.interval = setting.steps
    return config


def packaged(setting: Setting, name: str, source: str) -> Config:
    """A packaged config, on generated data and at the setting's size."""
    config, root = read_config(source), write_data(setting, name, setting.images)
    kind = 'MaskFolderDataset' if input_kind(config) is InputKind.MASK else 'InstanceFolderDataset'
    for split in ('train', 'test'):
        dataset = dataset_of(config, split)
        reader = dataset if is_for_mmdet(config) else readers_of(config, split)[0]
        reader.pop('masks', None)
        reader.update(type=kind, data_root=str(root), split=split)
        for step in dataset['pipeline']:
            square = (setting.size, setting.size)
            resized = {'scale': square, 'scales': [square]}
            step.update({key: size for key, size in resized.items() if key in step})
    config.train_cfg = dict(type='IterBasedTrainLoop', max_iters=setting.steps)
    config.log_processor.by_epoch = False
    config.default_hooks.checkpoint.update(by_epoch=False, interval=setting.steps)
    return config


KINDS: dict[str, Callable[[Setting, str], Config]] = {
    'fast': planned,
    'many-classes': partial(planned, classes=MANY_CLASSES),
    'accurate': partial(planned, preset='accurate'),
    'instant': partial(planned, preset='instant'),
    'instances': partial(planned, instances=True),
    'mask-rcnn': partial(packaged, source='maskrcnn-pca_r50_horse'),
    'detector': partial(packaged, source='frcnn_r50_custom'),
    'crops': partial(packaged, source='pcaunet_r50_custom_crops'),
    'denoiser': partial(packaged, source='denoise_pcaunet_r50_horse'),
}


def start_at_random(part: object) -> None:
    """Drop the pretrained weights, and let the layers that were frozen for them learn."""
    if isinstance(part, dict):
        if (part.get('init_cfg') or {}).get('type') == 'Pretrained':
            part['init_cfg'] = None
            learning = {'norm_eval': False, 'frozen_stages': -1}
            part.update({key: value for key, value in learning.items() if key in part})
        for each in part.values():
            start_at_random(each)


def timed(task: Callable[[], Result]) -> tuple[Result, str]:
    start = time.perf_counter()
    return task(), f'{time.perf_counter() - start:.1f}'


def step_times() -> list[str]:
    """Of the run that has just ended: the median step, and the share spent waiting for data."""
    scalars = MessageHub.get_current_instance().log_scalars
    if 'train/time' not in scalars:
        return ['-', '-']
    # The first steps start the workers and choose the kernels.
    steps, waits = (scalars[f'train/{name}'].data[0] for name in ('time', 'data_time'))
    later = slice(len(steps) // 4, None)
    return [
        f'{1000 * np.median(steps[later]):.0f}',
        f'{waits[later].sum() / steps[later].sum():.0%}',
    ]


def predicted(model: Path, images: list[Path], device: str, command: str) -> np.ndarray:
    """The masks that the command writes."""
    out = Path(tempfile.mkdtemp(dir=model.parent))
    outputs = ['--outputs', 'masks', 'overlays'] if command == 'predict' else []
    cli.main([command, *map(str, [model, *images, '--out', out, '--device', device]), *outputs])
    masks = sorted((out / 'masks' if outputs else out).glob('*.png'))
    return np.stack([np.array(Image.open(path)) for path in masks])


def check(name: str, setting: Setting) -> tuple[list[str], list[str]]:
    """A row of the table, and what is wrong."""
    config, root, device = KINDS[name](setting, name), setting.folder / name, setting.device
    start_at_random(config.model)
    work_dir = setting.folder / f'{name}-run'
    run, seconds = timed(lambda: mmpca.train(config, work_dir=work_dir, device=device))
    row, faults, model = [name, seconds, *step_times()], [], run.model_file
    assert model is not None

    test, seconds = timed(lambda: mmpca.test(model, work_dir=work_dir, device=device))
    scores = [each.headline for each in (test, mmpca.test(model, work_dir=work_dir, device='cpu'))]
    assert scores[0] and scores[1]
    row += [seconds, str(scores[0]), f'{scores[1].value:.3f}']
    if abs(scores[0].value - scores[1].value) > MOST_SCORE_GAP:
        faults.append(f"{name}: the score differs from the CPU's.")
    if name in ('detector', 'crops'):  # the two steps of one model, which predict only together
        return row, faults

    command, folder = ('denoise', 'masks') if name == 'denoiser' else ('predict', 'images')
    images = sorted((root / folder).iterdir())[-TEST_IMAGES:]
    on_cpu = predicted(model, images, 'cpu', command)
    masks, seconds = timed(lambda: predicted(model, images, device, command))
    agreements = [np.mean(masks == on_cpu)]
    row += [seconds, f'{agreements[0]:.2%}']
    if command == 'predict' and not is_for_mmdet(config):
        exported, seconds = timed(lambda: mmpca.export(model, work_dir / 'model.onnx'))
        agreements.append(np.mean(predicted(exported, images, 'cpu', command) == on_cpu))
        row += [seconds, f'{agreements[1]:.2%}']
    if min(agreements) < LEAST_AGREEMENT:
        faults.append(f"{name}: the masks differ from the CPU's.")
    return row, faults


def check_two_step(setting: Setting) -> tuple[list[str], list[str]]:
    steps = [setting.folder / f'{name}-run' / 'model.safetensors' for name in ('detector', 'crops')]
    model = setting.folder / 'two-step.safetensors'
    cli.main(['join', 'frcnn-pcaunet_r50_custom', *map(str, steps), '--out', str(model)])
    images = sorted((setting.folder / 'crops' / 'images').iterdir())[-TEST_IMAGES:]
    masks, seconds = timed(lambda: predicted(model, images, setting.device, 'predict'))
    agreement = np.mean(masks == predicted(model, images, 'cpu', 'predict'))
    faults = ["two-step: the masks differ from the CPU's."] * int(agreement < LEAST_AGREEMENT)
    return ['two-step', *'------', seconds, f'{agreement:.2%}'], faults


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--device', default='cuda')
    parser.add_argument('--kinds', nargs='+', choices=KINDS, default=list(KINDS))
    parser.add_argument('--steps', type=int, default=100, help='of training, for each kind')
    parser.add_argument('--size', type=int, default=384, help='of the images')
    parser.add_argument('--images', type=int, default=40, help='to train on')
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = make_parser().parse_args(arguments)
    try:
        choose_device(options.device)
    except mmpca.InputError as error:
        sys.exit(str(error))
    checks = {name: partial(check, name) for name in KINDS if name in options.kinds}
    if {'detector', 'crops'} <= set(checks):
        checks['two-step'] = check_two_step  # type: ignore[assignment]
    print(f'| {" | ".join(COLUMNS)} |\n{"|---" * len(COLUMNS)}|')
    faults, start = [], time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        setting = Setting(Path(folder), options.device, options.steps, options.size, options.images)
        for name, task in checks.items():
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    row, found = task(setting)
            except (Exception, SystemExit):  # the other kinds are still worth checking
                row, found = [name, 'failed'], [f'{name}: {traceback.format_exc()}']
            print(f'| {" | ".join(row + ["-"] * (len(COLUMNS) - len(row)))} |', flush=True)
            faults += found
    print(f'\nThe check on {options.device} took {time.perf_counter() - start:.0f} s.')
    if faults:
        sys.exit('\n'.join(faults))


if __name__ == '__main__':
    main()
