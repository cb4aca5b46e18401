"""The presets of `mmpca train FOLDER` against U-Net and LR-ASPP, on eight data sets.

    python benchmarks/presets.py train DATA [--sets stare ...] [--models fast unet ...]
    python benchmarks/presets.py time DATA
    python benchmarks/presets.py table [--picture FILE.png]

Each finished run adds a row to rivals.json, with its commit and hardware. A run that has a row is
skipped, so the command can be stopped and started again. A rival gets our losses, precision and
augmentation, and as many steps as fill a multiple of the time of `fast`, trials included. U-Net
runs on two plans of its own, and the better one is the one to beat.
"""

import argparse
import json
import math
import platform
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets_peers  # noqa: F401
import torch
from matplotlib.figure import Figure
from mmengine.config import Config
from mmengine.registry import RUNNERS, init_default_scope
from mmengine.runner import Runner
from train_for import Stopwatch

from mmpca.benchmarking.timing import time_in_turn
from mmpca.datasets.reading import read_data
from mmpca.datasets.samples import Data
from mmpca.engine.predictor import Predictor
from mmpca.models.grid_head import DEFAULT_LOSSES
from mmpca.planning.options import PlanOptions
from mmpca.planning.plan import Plan, Settings
from mmpca.planning.planner import make_plan
from mmpca.planning.presets import PRESETS, RESNET
from mmpca.planning.schedule import VALIDATIONS
from mmpca.utils.atomic import write_atomic
from mmpca.utils.devices import choose_device
from mmpca.utils.precision import best_dtype
from mmpca.utils.tables import markdown_table

# By data set and then by model.
Results = dict[str, dict[str, dict[str, Any]]]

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
    'carparts': ('carparts', {}, 'mIoU'),
}


class Rival(NamedTuple):
    """`time` is a multiple of that of `fast`."""

    title: str
    network: Settings
    time: int
    is_coarse: bool = False


UNET = dict(type='SmpNetwork', architecture='Unet', encoder=RESNET)
RIVALS = {
    'unet': Rival('U-Net', UNET, 3),
    'unet-coarse': Rival('U-Net, coarser plan', UNET, 3, is_coarse=True),
    'lraspp': Rival('LR-ASPP', dict(type='LiteNetwork'), 1),
}
MODELS = (*PRESETS, *RIVALS)
# head_swap.py starts from this one. It is in no table.
TRAINABLE = RIVALS | {
    'deeplabv3plus': Rival('DeepLabV3+', dict(UNET, architecture='DeepLabV3Plus'), 1)
}
ENCODER_RATE, DECODER_RATE = 1e-3, 3e-3
TIMED_IMAGES = 3


def clock() -> float:
    """CPU time, which other programs do not inflate. A GPU's work is not in it."""
    return time.process_time() if choose_device().type == 'cpu' else time.perf_counter()


class Scorekeeper(Stopwatch):
    """Also keeps the scores, and spreads the validations over the budget."""

    def __init__(self, budget: float | None) -> None:
        super().__init__(budget, clock)
        self.validations: list[tuple[float, dict[str, float]]] = []  # with the seconds until then

    def after_train_iter(self, runner: Runner, *args: object, **kwargs: object) -> None:
        super().after_train_iter(runner)
        if self.budget:
            is_due = self.seconds / self.budget * VALIDATIONS >= len(self.validations) + 1
            # MMEngine overwrites `val_interval` from this list at every step.
            runner.train_loop.dynamic_intervals = [1 if is_due else sys.maxsize]

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self.validations.append((self.seconds, metrics))

    def after_test_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self.steps = runner.iter
        self.scores = {
            name: round(value, 4) for name, value in metrics.items() if 'time' not in name
        }


@cache
def data_of(root: Path, name: str) -> Data:
    return read_data(root / SETS[name][0], **SETS[name][1])


@cache
def planned(root: Path, name: str, preset: str, steps: int | None) -> tuple[Plan, float]:
    """The plan, and the seconds that it took."""
    data_of(root, name)  # the first survey of the files is no part of that
    start, options = clock(), PlanOptions(preset, steps, data=SETS[name][1])
    return make_plan(root / SETS[name][0], options), clock() - start


def config_of(
    root: Path, name: str, model: str, steps: int | None = None, recipe: Settings | None = None
) -> Config:
    """A rival's plan starts from the `recipe` of `fast`, or else from that of the safe rules."""
    if model in PRESETS:
        return planned(root, name, model, steps)[0].config()
    rival = TRAINABLE[model]
    recipe = recipe or planned(root, name, 'fast', 1)[0].settings['plan_recipe']
    usual_side = statistics.median(max(each.size) for each in data_of(root, name).train)
    recipe = recipe | _own_geometry(recipe, rival.is_coarse, usual_side)
    options = PlanOptions(steps=steps, data=SETS[name][1])
    config = make_plan(root / SETS[name][0], options, recipe=recipe).config()
    classes = config.model.decode_head.num_classes
    config.model.decode_head = dict(
        type='LogitsHead', num_classes=classes, loss_decode=list(DEFAULT_LOSSES), dropout_ratio=0
    )
    config.model.backbone = dict(rival.network, classes=classes)
    config.optim_wrapper.optimizer.lr = DECODER_RATE
    factor = dict(lr_mult=ENCODER_RATE / DECODER_RATE)
    config.optim_wrapper.paramwise_cfg.custom_keys = dict(encoder=factor)
    return config


def _own_geometry(recipe: Settings, is_coarse: bool, usual_side: float) -> Settings:
    """The coarser plan gives a slow network more steps. Thin shapes cannot be shrunk for that."""
    if recipe['is_thin']:
        return dict(crop=(96, 96) if is_coarse else (160, 160))
    if not is_coarse:
        return dict(crop=(256, 256))
    return dict(long_side=round((recipe['long_side'] or usual_side) * 2 / 3), crop=(192, 192))


def conditions() -> dict[str, object]:
    device = choose_device()
    return dict(
        hardware=torch.cuda.get_device_name(device) if device.type == 'cuda' else _processor(),
        threads=torch.get_num_threads(),
        precision=str(best_dtype(device)).removeprefix('torch.'),
        torch=torch.__version__,
    )


def _processor() -> str:
    info = Path('/proc/cpuinfo')
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(': ')[2] for line in lines if line.startswith('model name')]
    return f'{(names or [platform.processor()])[0]}, {torch.backends.cpu.get_cpu_capability()}'


@cache
def commit() -> str:
    command = ['git', '-C', str(Path(mmpca.__file__).parent), 'describe', '--always', '--dirty']
    found = shutil.which('git') and subprocess.run(command, capture_output=True, text=True).stdout
    return (found or mmpca.__version__).strip()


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


def train(options: argparse.Namespace, name: str, model: str, results: Results) -> Settings:
    if model in PRESETS:
        plan, planning = planned(options.data, name, model, options.steps)
        config, budget = plan.config(), None
    else:
        fast = results[name]['fast']
        config = config_of(options.data, name, model, fast['steps'], fast['recipe'])
        planning, budget = 0, fast['seconds'] * TRAINABLE[model].time
    stopwatch = run(config, options.work_dir / name / model, budget)
    config.dump(options.work_dir / name / model / 'benchmarked.py')
    return dict(
        scores=stopwatch.scores,
        steps=stopwatch.steps,
        seconds=math.ceil(planning + stopwatch.seconds),
        planning_seconds=round(planning),
        recipe=dict(config.plan_recipe),
        asked_steps=options.steps,
        commit=commit(),
        conditions=conditions(),
    )


def train_all(options: argparse.Namespace) -> None:
    for name in options.sets:
        for model in options.models:
            for needed in [model] if model in PRESETS else ['fast', model]:
                results = read_results(options.results)
                _require_comparable(results, options)
                if needed not in results.get(name, {}):
                    print(f'\n{needed} on {name}', flush=True)
                    record(options.results, name, needed, train(options, name, needed, results))


def _require_comparable(results: Results, options: argparse.Namespace) -> None:
    for row in (row for rows in results.values() for row in rows.values()):
        if (row['conditions'], row['asked_steps']) != (conditions(), options.steps):
            raise SystemExit(
                f'{options.results} is from {row["conditions"]} with --steps {row["asked_steps"]}: '
                'give --results another file.'
            )


def time_all(options: argparse.Namespace) -> None:
    """From a decoded test image to its labels, for the models that have been trained."""
    for name in options.sets:
        samples, tasks = data_of(options.data, name).test, {}
        images = [each.photo() for each in samples[:: math.ceil(len(samples) / TIMED_IMAGES)]]
        for model in options.models:
            if (config := options.work_dir / name / model / 'benchmarked.py').exists():
                predictor = Predictor(Config.fromfile(config), last_checkpoint(config.parent))
                tasks[model] = partial(predict_each, predictor, images)
        for model, seconds in time_in_turn(tasks, rounds=9, seconds=4).items():
            timing = dict(milliseconds=round(1000 * seconds / len(images), 1), **conditions())
            record(options.results, name, model, {'inference': timing | dict(commit=commit())})


def predict_each(predictor: Predictor, images: list[np.ndarray]) -> None:
    for image in images:
        predictor(image)


def read_results(path: Path) -> Results:
    return json.loads(path.read_text('utf-8')) if path.exists() else {}


def record(path: Path, name: str, model: str, row: Mapping[str, object]) -> None:
    results = read_results(path)
    results.setdefault(name, {}).setdefault(model, {}).update(row)
    write_atomic(path, json.dumps(results, indent=1) + '\n')


def _title(model: str) -> str:
    return RIVALS[model].title if model in RIVALS else model


def table(results: Results) -> str:
    rows = [
        [name, measure, *(_cell(results.get(name, {}).get(model), measure) for model in MODELS)]
        for name, (_, _, measure) in SETS.items()
    ]
    return markdown_table(['Data', 'Score', *map(_title, MODELS)], rows)


def _cell(row: Settings | None, measure: str) -> str:
    if row is None:
        return 'not run'
    speed = f', {row["inference"]["milliseconds"]} ms' if 'inference' in row else ''
    return f'{row["scores"][measure]:.3f} ({row["steps"]} steps, {row["seconds"]} s{speed})'


def draw(results: Results, path: Path) -> None:
    """Accuracy against inference time, with a panel for each data set."""
    timed = {name: rows for name, rows in results.items() if 'inference' in rows.get('fast', {})}
    if not timed:
        raise SystemExit('No model has been timed: first run `presets.py time DATA`.')
    columns = min(len(timed), 4)
    lines = math.ceil(len(timed) / columns)
    figure, keys = Figure((max(2.8 * columns, 7), 2.6 * lines + 0.5), layout='constrained'), {}
    for place, (name, rows) in enumerate(timed.items(), 1):
        panel, measure = figure.add_subplot(lines, columns, place), SETS[name][2]
        for number, (model, marker) in enumerate(zip(MODELS, 'os^vD', strict=True)):
            if 'inference' in (row := rows.get(model, {})):
                point = row['inference']['milliseconds'], row['scores'][measure]
                [keys[_title(model)]] = panel.plot(*point, marker, color=f'C{number}')
        panel.set(title=name, xlabel='Inference (ms)', ylabel=measure)
        panel.margins(0.15)
        panel.set_xlim(left=0)
        panel.spines[['top', 'right']].set_visible(False)
    figure.legend(keys.values(), keys, loc='outside lower center', ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=100)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add('action', choices=('train', 'time', 'table'))
    add('data', nargs='?', type=Path, default='data', help="the folder of the data sets' folders")
    add('--sets', nargs='+', choices=SETS, default=list(SETS))
    add('--models', nargs='+', choices=(*PRESETS, *TRAINABLE), default=list(MODELS))
    add('--steps', type=int, help="for the presets, in place of the plan's")
    add('--results', type=Path, default=Path(__file__).with_name('rivals.json'))
    add('--picture', type=Path, help='draw accuracy against inference time into this file')
    add('--work-dir', type=Path, default='work_dirs/presets')
    options = parser.parse_args(arguments)
    init_default_scope('mmseg')
    if options.action != 'table':
        (train_all if options.action == 'train' else time_all)(options)
    print(table(read_results(options.results)))
    if options.picture:
        draw(read_results(options.results), options.picture)


if __name__ == '__main__':
    main()
