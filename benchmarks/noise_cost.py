"""What noise made on the fly adds to a training step, with no worker to hide it."""

import argparse
import copy
import functools
from collections.abc import Iterator
from typing import Any

from mmengine.optim import build_optim_wrapper
from mmengine.runner import Runner

from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.loading import build_model
from mmpca.utils.config_files import read_config
from mmpca.utils.config_parts import config_scope
from mmpca.utils.precision import tune_model

STEPS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    config = read_config(parser.parse_args().config, {'train_dataloader.num_workers': 0})
    clean = copy.deepcopy(config.train_dataloader)
    clean.dataset.noises = []
    with config_scope(config):
        loaders = [
            iter(Runner.build_dataloader(each, 0)) for each in (clean, config.train_dataloader)
        ]
        model = build_model(config, None).train()
        tune_model(model)
        optimiser = build_optim_wrapper(model, config.optim_wrapper)

    def steps(batches: Iterator[Any]) -> None:
        for _ in range(STEPS):
            model.train_step(next(batches), optimiser)

    tasks = {index: functools.partial(steps, each) for index, each in enumerate(loaders)}
    without, noisy = (1000 * each / STEPS for each in time_in_turn(tasks, 21, 30).values())
    print(f'{without:.1f} ms without noise, {noisy:.1f} ms with it: {noisy / without - 1:+.1%}')


if __name__ == '__main__':
    main()
