"""The presets of `mmpca train FOLDER` against U-Net and DeepLabV3+, on seven data sets.

    python benchmarks/presets.py train DATA [--sets stare ...] [--models fast unet ...]
    python benchmarks/presets.py time DATA
    python benchmarks/presets.py table

Each finished run adds a row to presets.json, and a run that has a row is skipped, so the command
can be stopped and started again. A row made with --steps gives way to one at the planned steps.
A peer gets the plan of `fast` for the data, the same losses and precision, and as many steps as
fill the training time that `fast` took.
"""

import argparse
import json
import math
import platform
import shutil
import statistics
import sys
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import mmpca  # noqa: F401  # isort: skip  (MMSeg's models import only after it)
import presets_peers  # noqa: F401
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.registry import RUNNERS, init_default_scope
from train_for import Stopwatch

from mmpca.benchmarking.timing import time_in_turn
from mmpca.datasets.reading import read_data
from mmpca.datasets.samples import Data
from mmpca.engine.predictor import Predictor
from mmpca.models.grid_head import DEFAULT_LOSSES
from mmpca.models.precision import best_dtype
from mmpca.planning.presets import MOBILENET, PRESETS, RESNET
from mmpca.planning.schedule import VALIDATIONS
from mmpca.planning.semantic import plan_semantic
from mmpca.utils.atomic import write_atomic
from mmpca.utils.tables import markdown_table

# Building, land, road, vegetation and water.
DUBAI = [(60, 16, 152), (132, 41, 246), (110, 193, 228), (254, 221, 58), (226, 169, 41)]
# The folder, its options for `read_data`, and the score that is customary for it.
SETS: dict[str, tuple[str, dict[str, Any], str]] = {
    'stare': ('stare', {}, 'Dice'),
    'horses': ('weizmann_horse_db', {}, 'IoU'),
    'crackforest': ('crackforest', {}, 'Dice'),
    'kvasir': ('kvasir', {}, 'Dice'),
    'carvana': ('carvana', {}, 'Dice'),
    # Black and grey are both unlabelled.
    'dubai': (
        'dubai',
        dict(mask_values=[(0, 0, 0), *DUBAI], reduce_zero_label=True, ignore_index=(155,) * 3),
        'mIoU',
    ),
    'camvid': ('camvid11', dict(ignore_index=11), 'mIoU'),
}
# The architecture, its encoder, and its training time as a multiple of that of `fast`.
PEERS = {
    'unet': ('Unet', RESNET, 1),
    'deeplabv3plus': ('DeepLabV3Plus', RESNET, 1),
    'unet-mobile': ('Unet', MOBILENET, 1),
    'unet-3x': ('Unet', RESNET, 3),
}
MODEL_NAMES = ('fast', 'unet', 'accurate', 'deeplabv3plus', 'bilinear', 'unet-mobile', 'unet-3x')
# The ablations run on the first few sets only.
SET_COUNTS = {'bilinear': 3, 'unet-mobile': 3, 'unet-3x': 2}
# A mobile encoder trains as it does in our plan, and a ResNet at this rate with its batch norm.
RESNET_RATE, DECODER_RATE = 1e-3, 3e-3
TIMED_IMAGES = 3


def clock() -> float:
    """CPU time, which other programs do not inflate. A GPU's work is not in it."""
    return time.process_time() if get_device() == 'cpu' else time.perf_counter()


class Scorekeeper(Stopwatch):
    """Also keeps the scores, and spreads the validations over the budget."""

    def __init__(self, budget: float | None) -> None:
        super().__init__(budget, clock)
        self.validations: list[tuple[float, dict[str, float]]] = []  # with the seconds until then

    def after_train_iter(self, runner: Any, *args: Any, **kwargs: Any) -> None:
        super().after_train_iter(runner)
        if self.budget:
            is_due = self.seconds / self.budget * VALIDATIONS >= len(self.validations) + 1
            # MMEngine overwrites `val_interval` from this list at every step.
            runner.train_loop.dynamic_intervals = [1 if is_due else sys.maxsize]

    def after_val_epoch(self, runner: Any, metrics: Any = None) -> None:
        self.validations.append((self.seconds, metrics))

    def after_test_epoch(self, runner: Any, metrics: Any = None) -> None:
        self.steps = runner.iter
        self.scores = {
            name: round(value, 4) for name, value in metrics.items() if 'time' not in name
        }


@cache
def data_of(root: Path, name: str) -> Data:
    return read_data(root / SETS[name][0], **SETS[name][1])


@cache
def plan_text(root: Path, name: str, preset: str, steps: int | None) -> str:
    data, on_gpu = data_of(root, name), get_device() != 'cpu'
    return plan_semantic(data, SETS[name][1], PRESETS[preset], steps, on_gpu).text()


def config_from(plan: str) -> Config:
    return Config(Config.fromstring(plan, '.py').to_dict(), cfg_text=plan)


def config_of(root: Path, name: str, model: str, steps: int | None = None) -> Config:
    text = plan_text(root, name, model if model in PRESETS else 'fast', steps)
    config = config_from(text)
    head = config.model.decode_head
    losses = dict(loss_decode=list(DEFAULT_LOSSES), dropout_ratio=0)
    if model == 'bilinear':
        head.pop('num_components')
        strides = [2 ** (stage + 1) for stage in config.model.backbone.out_indices]
        head.update(type='FusedBilinearHead', feature_stride=strides, norm_cfg=dict(type='BN'))
        head.update(cell_size=head.pop('patch_size'), **losses)
    elif model in PEERS:
        architecture, encoder, _ = PEERS[model]
        is_mobile = encoder == MOBILENET
        config.model.backbone = dict(
            type='SmpNetwork',
            architecture=architecture,
            encoder=encoder,
            classes=head.num_classes,
            norm_eval=is_mobile and config.model.backbone.norm_eval,
        )
        config.model.decode_head = dict(type='LogitsHead', num_classes=head.num_classes, **losses)
        optimiser = config.optim_wrapper
        factor = dict(lr_mult=(optimiser.optimizer.lr if is_mobile else RESNET_RATE) / DECODER_RATE)
        optimiser.optimizer.lr = DECODER_RATE
        optimiser.paramwise_cfg.custom_keys = {'backbone.network.encoder': factor}
    return config


def conditions() -> dict[str, Any]:
    device = torch.device(get_device())
    return dict(
        device=torch.cuda.get_device_name() if device.type == 'cuda' else platform.machine(),
        threads=torch.get_num_threads(),
        precision=str(best_dtype(device)).removeprefix('torch.'),
    )


def run(config: Config, work_dir: Path, budget: float | None = None) -> Scorekeeper:
    """Train and test from the start."""
    shutil.rmtree(work_dir, ignore_errors=True)  # of a run that was cut short
    config.work_dir = str(work_dir)
    config.experiment_name = config.visualizer.name = f'{work_dir.name}_{time.time_ns()}'
    runner, stopwatch = RUNNERS.build(config), Scorekeeper(budget)
    runner.register_hook(stopwatch)
    runner.train()
    return stopwatch


def last_checkpoint(work_dir: Path) -> Path | None:
    return max(work_dir.glob('iter_*.pth'), key=lambda path: path.stat().st_mtime, default=None)


def train(options: argparse.Namespace, name: str, model: str, results: dict[str, Any]) -> dict:
    steps, budget = options.steps, None
    if model not in PRESETS:
        fast = results[name]['fast']
        if fast['conditions'] != conditions():
            raise SystemExit(f'`fast` ran on {fast["conditions"]}: give --results another file.')
        steps = fast['steps']
        if model in PEERS:
            budget = fast['seconds'] * PEERS[model][2]
    config = config_of(options.data, name, model, steps)
    stopwatch = run(config, options.work_dir / name / model, budget)
    return dict(
        scores=stopwatch.scores,
        steps=stopwatch.steps,
        seconds=math.ceil(stopwatch.seconds),
        planned_steps=model in PRESETS and options.steps is None,
        conditions=conditions(),
    )


def train_all(options: argparse.Namespace) -> None:
    for name in options.sets:
        for model in options.models:
            if list(SETS).index(name) >= SET_COUNTS.get(model, len(SETS)):
                continue
            for needed in [model] if model in PRESETS else ['fast', model]:
                results = read_results(options.results)
                row = results.get(name, {}).get(needed, {})
                is_short = needed in PRESETS and not (row.get('planned_steps') or options.steps)
                if 'scores' not in row or is_short:
                    print(f'\n{needed} on {name}', flush=True)
                    record(options.results, name, needed, train(options, name, needed, results))


def time_all(options: argparse.Namespace) -> None:
    """From a decoded test image to its labels, with the trained weights where they exist."""
    for name in options.sets:
        samples = data_of(options.data, name).test
        images = [each.photo() for each in samples[:: math.ceil(len(samples) / TIMED_IMAGES)]]
        tasks, trained = {}, {}
        for model in options.models:
            trained[model] = last_checkpoint(options.work_dir / name / model)
            predictor = Predictor(config_of(options.data, name, model), trained[model])
            tasks[model] = partial(predict_each, predictor, images)
        for model, seconds in time_in_turn(tasks, rounds=9, seconds=4).items():
            timing = dict(milliseconds=round(1000 * seconds / len(images), 1), **conditions())
            timing['trained'] = trained[model] is not None
            record(options.results, name, model, {'inference': timing})


def predict_each(predictor: Predictor, images: list[Any]) -> None:
    for image in images:
        predictor(image)


def read_results(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text('utf-8')) if path.exists() else {}


def record(path: Path, name: str, model: str, row: dict[str, Any]) -> None:
    results = read_results(path)
    if model == 'fast' and 'scores' in row:  # its peers had the budget of an earlier run
        results[name] = {key: old for key, old in results.get(name, {}).items() if key in PRESETS}
    results.setdefault(name, {}).setdefault(model, {}).update(row)
    write_atomic(path, json.dumps(results, indent=1) + '\n')


def tables(results: dict[str, Any]) -> str:
    """Scores with their budgets, and then the times of inference."""
    models = [m for m in MODEL_NAMES if any('scores' in r.get(m, {}) for r in results.values())]
    scores, times, ratios = [], [], []
    for name, (_, _, measure) in SETS.items():
        rows = results.get(name, {})
        scores.append([name, measure, *(_score_cell(rows.get(m, {}), measure) for m in models)])
        if all('inference' in rows.get(model, {}) for model in ('fast', 'unet')):
            ours, theirs = (rows[model]['inference']['milliseconds'] for model in ('fast', 'unet'))
            ratios.append(theirs / ours)
            times.append([name, f'{ours:.1f}', f'{theirs:.1f}', f'{ratios[-1]:.1f}×'])
    text = markdown_table(['Data', 'Score', *models], scores)
    if ratios:
        times.append(['Geometric mean', '', '', f'{statistics.geometric_mean(ratios):.1f}×'])
        text += '\n' + markdown_table(['Data', 'fast, ms', 'unet, ms', 'Speed-up'], times)
    return text


def _score_cell(row: dict[str, Any], measure: str) -> str:
    if 'scores' not in row:
        return 'not run'
    return f'{row["scores"][measure]:.3f} ({row["steps"]} steps, {row["seconds"]} s)'


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add('action', choices=('train', 'time', 'table'))
    add('data', nargs='?', type=Path, default='data', help="the folder of the data sets' folders")
    add('--sets', nargs='+', choices=SETS, default=list(SETS))
    add(
        '--models', nargs='+', choices=MODEL_NAMES, help='default: all, or `fast` and U-Net to time'
    )
    add('--steps', type=int, help="for the presets, in place of the plan's")
    add('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    add('--work-dir', type=Path, default='work_dirs/presets')
    options = parser.parse_args(arguments)
    options.models = options.models or MODEL_NAMES[: 2 if options.action == 'time' else None]
    init_default_scope('mmseg')
    if options.action != 'table':
        (train_all if options.action == 'train' else time_all)(options)
    print(tables(read_results(options.results)))


if __name__ == '__main__':
    main()
