"""Trains a config for a given wall-clock time, with its schedule stretched to fill it."""

import argparse
import math
import time
from collections.abc import Callable
from pathlib import Path

from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpca.cli.options import add_config_changes
from mmpca.utils.config_files import read_config


class Stopwatch(Hook):
    """Times the training steps with their data loading.

    Given a budget in seconds, it stretches the run and its schedule to fill it.
    """

    def __init__(self, budget: float | None, clock: Callable[[], float]) -> None:
        self.budget, self.clock, self.seconds = budget, clock, 0.0

    def before_train_epoch(self, runner: Runner) -> None:
        self.start = self.clock()

    def after_train_iter(self, runner: Runner, *args: object, **kwargs: object) -> None:
        self.seconds += self.clock() - self.start
        self.start = self.clock()
        if self.budget:
            done = runner.iter + 1
            steps = max(done, math.ceil(done * self.budget / self.seconds))
            runner.train_loop._max_iters = runner.param_schedulers[0].end = steps  # type: ignore

    def after_val(self, runner: Runner) -> None:
        self.start = self.clock()


def timed_training(config: Config, folder: Path, budget: float | None) -> dict[str, int]:
    """Leaves one checkpoint in `folder`. With no budget, the config says how long to train."""
    if budget and config.train_cfg.type != 'IterBasedTrainLoop':
        config.train_cfg = dict(type='IterBasedTrainLoop', max_iters=100)
        config.train_dataloader.sampler.type = 'InfiniteSampler'
        config.log_processor.by_epoch = config.default_hooks.checkpoint.by_epoch = False
    config.default_hooks.checkpoint.update(interval=-1, save_optimizer=False)
    config.work_dir = str(folder)
    runner, watch = Runner.from_cfg(config), Stopwatch(budget, time.perf_counter)
    runner.register_hook(watch)
    runner.train()
    return {'steps': runner.iter, 'seconds': round(watch.seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('--seconds', type=float, help="default: only time the config's own run")
    parser.add_argument('--work-dir', type=Path, help='default: work_dirs/CONFIG')
    add_config_changes(parser)
    options = parser.parse_args()
    folder = options.work_dir or Path('work_dirs', Path(options.config).stem)
    config = read_config(options.config, options.cfg_options)
    print('{steps} steps in {seconds} s'.format(**timed_training(config, folder, options.seconds)))


if __name__ == '__main__':
    main()
