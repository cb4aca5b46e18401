"""What the training benchmarks share: plans, runs, a rival's steps, and a file of results."""

import argparse
import copy
import itertools
import json
import math
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import mmpca  # isort: skip  (MMSeg's models import only after it)
import torch
from filelock import FileLock
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import RUNNERS
from mmengine.runner import Runner
from train_for import Stopwatch

from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.loading import build_model
from mmpca.planning.options import PlanOptions
from mmpca.planning.plan import Settings
from mmpca.planning.planner import make_plan
from mmpca.planning.schedule import CPU, VALIDATIONS
from mmpca.utils.atomic import write_atomic
from mmpca.utils.config_parts import config_scope
from mmpca.utils.devices import choose_device
from mmpca.utils.precision import PRECISIONS, best_dtype, tune_model

# By data set and then by model.
Results = dict[str, dict[str, dict[str, Any]]]
# With trials and data loading, a run takes up to this many times as long as its bare steps.
WITH_TRIALS = 1.8


def clock() -> float:
    """CPU time, which other programs do not inflate. A GPU's work is not in it."""
    return time.process_time() if choose_device().type == 'cpu' else time.perf_counter()


class Scorekeeper(Stopwatch):
    """Also keeps the scores."""

    def __init__(self) -> None:
        super().__init__(None, clock)
        self.validations: list[tuple[float, dict[str, float]]] = []  # with the seconds until then
        self.scores: dict[str, float] = {}

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self.validations.append((self.seconds, metrics))

    def after_test_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self.steps = runner.iter
        self.scores = {
            name: round(value, 4) for name, value in metrics.items() if 'time' not in name
        }


def run(config: Config, work_dir: Path) -> Scorekeeper:
    """Train and test from the start."""
    shutil.rmtree(work_dir, ignore_errors=True)  # of a run that was cut short
    config.work_dir = str(work_dir)
    runner, stopwatch = RUNNERS.build(config), Scorekeeper()
    runner.register_hook(stopwatch)
    runner.train()
    if not stopwatch.scores and config.get('test_cfg') is not None:
        runner.test()
    return stopwatch


@dataclass(frozen=True)
class Bench:
    """Runs that have the batches and steps of a CPU, on whichever device PyTorch sees."""

    data: Path
    results: Path
    work_dir: Path
    precision: str
    steps: int | None

    @staticmethod
    def add_options(parser: argparse.ArgumentParser, results: str) -> None:
        add = parser.add_argument
        add('data', nargs='?', type=Path, default='data', help="the folder of the sets' folders")
        add('--results', type=Path, default=Path(__file__).with_name(f'{results}.json'))
        add('--work-dir', type=Path, default=f'work_dirs/{results}')
        add('--precision', choices=('auto', *PRECISIONS), default='auto')
        add('--steps', type=int, help="for the presets, in place of the plan's")

    @classmethod
    def of(cls, options: argparse.Namespace) -> 'Bench':
        return cls(*(getattr(options, name) for name in cls.__annotations__))

    def require_comparable_rows(self) -> None:
        wanted = dict(asked_steps=self.steps, precision=conditions(self.precision)['precision'])
        for rows in read_results(self.results).values():
            for row, key in itertools.product(rows.values(), wanted):
                if row.get(key, wanted[key]) != wanted[key]:
                    raise SystemExit(
                        f'{self.results} has runs with {key}={row[key]}: give the same --steps '
                        'and --precision, or name another file.'
                    )

    def is_done(self, name: str, model: str) -> bool:
        return 'scores' in read_results(self.results).get(name, {}).get(model, {})

    def planned(self, name: str, folder: Path, options: PlanOptions) -> Config:
        """The trials run once. Their plan is kept for later runs."""
        file = self.work_dir / name / f'{options.preset}.py'
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f'{file}.lock'):
            if not file.exists():
                start, plan = clock(), make_plan(folder, options, budget=CPU)
                [trials] = (each for each in plan.choices if each.topic == 'Trials')
                row = dict(planning_seconds=round(clock() - start), trials=trials.reason)
                if not self.is_done(name, options.preset):
                    record(self.results, name, options.preset, row)
                write_atomic(file, plan.text())
        return Config.fromfile(file)

    def train(self, name: str, model: str, config: Config, **notes: object) -> None:
        config.default_hooks.precision.precision = self.precision
        watch = run(config, self.work_dir / name / model)
        if 'plan_recipe' in config:
            notes['recipe'] = dict(config.plan_recipe)
        self.record(name, model, watch.scores, steps=watch.steps, seconds=watch.seconds, **notes)

    def record(
        self, name: str, model: str, scores: Settings, seconds: float, **notes: object
    ) -> None:
        row = dict(scores=scores, seconds=math.ceil(seconds), **notes, asked_steps=self.steps)
        record(self.results, name, model, row | conditions(self.precision))

    def cpu_step_seconds(self, *configs: Config) -> list[float]:
        """Of a training step of each, timed in turn."""
        tasks = {n: _cpu_step(config, self.precision) for n, config in enumerate(configs)}
        return list(time_in_turn(tasks, rounds=5, seconds=4).values())

    def give_time(self, rival: Config, ours: Config, multiple: float) -> dict[str, object]:
        """Sets the steps that a CPU takes in a `multiple` of our whole time. Returns a note."""
        theirs, own = self.cpu_step_seconds(rival, ours)
        steps = math.ceil(multiple * whole_seconds(ours, own) / theirs)
        rival.train_cfg.max_iters = rival.default_hooks.checkpoint.interval = steps
        rival.train_cfg.val_interval = math.ceil(steps / VALIDATIONS)
        return dict(cpu_step_seconds=round(theirs, 3), our_cpu_step_seconds=round(own, 3))


def whole_seconds(ours: Config, step_seconds: float) -> float:
    return WITH_TRIALS * ours.train_cfg.max_iters * step_seconds


def _cpu_step(config: Config, precision: str) -> Callable[[], object]:
    model = build_model(copy.deepcopy(config), None)
    model.train()
    tune_model(model, precision)
    with config_scope(config):
        optimiser = build_optim_wrapper(model, config.optim_wrapper.to_dict())
        loader = dict(config.train_dataloader, num_workers=0, persistent_workers=False)
        batch = next(iter(Runner.build_dataloader(loader, seed=0)))
    return lambda: model.train_step(copy.deepcopy(batch), optimiser)


def conditions(precision: str = 'auto', device_name: str | None = None) -> dict[str, object]:
    device = choose_device(device_name)
    gpu = f'{torch.cuda.get_device_name(device)}; ' if device.type == 'cuda' else ''
    return dict(
        hardware=gpu + _processor(),
        threads=torch.get_num_threads(),
        precision=str(PRECISIONS.get(precision) or best_dtype(device)).removeprefix('torch.'),
        torch=torch.__version__,
        commit=_commit(),
    )


def _processor() -> str:
    info = Path('/proc/cpuinfo')
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(': ')[2] for line in lines if line.startswith('model name')]
    return f'{(names or [platform.processor()])[0]}, {torch.backends.cpu.get_cpu_capability()}'


@cache
def _commit() -> str:
    command = ['git', '-C', str(Path(mmpca.__file__).parent), 'describe', '--always', '--dirty']
    found = shutil.which('git') and subprocess.run(command, capture_output=True, text=True).stdout
    return (found or mmpca.__version__).strip()


def read_results(path: Path) -> Results:
    return json.loads(path.read_text('utf-8')) if path.exists() else {}


def record(path: Path, name: str, model: str, row: Mapping[str, object]) -> None:
    """Several runs may share the file."""
    with FileLock(Path(tempfile.gettempdir(), f'mmpca-{path.name}.lock')):
        results = read_results(path)
        results.setdefault(name, {}).setdefault(model, {}).update(row)
        write_atomic(path, json.dumps(results, indent=1) + '\n')
