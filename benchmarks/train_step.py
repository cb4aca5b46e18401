"""A training step through the Runner, against the bare network's and against plain float32."""

import argparse
import copy
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from mmengine.config import Config
from mmengine.runner import Runner

from mmpca.utils.config_files import read_config
from mmpca.utils.precision import tune_model

ROUNDS, STEPS = 5, 4


def started_runner(config: Config, name: str, folder: str, options: dict[str, Any]) -> Runner:
    """A Runner after a one-step run, so that its hooks have set everything up."""
    config = copy.deepcopy(config)
    config.merge_from_dict(
        {
            'work_dir': f'{folder}/{name}',
            'log_level': 'ERROR',
            'train_cfg': dict(_delete_=True, type='IterBasedTrainLoop', max_iters=1),
            'param_scheduler.0.end': 1000,
            'log_processor.by_epoch': False,
            **{f'default_hooks.{hook}': None for hook in ('checkpoint', 'model_file', 'report')},
            **dict.fromkeys(('val_cfg', 'val_dataloader', 'val_evaluator')),
            **options,
        }
    )
    config.custom_hooks = [hook for hook in config.get('custom_hooks', []) if 'PCA' in hook.type]
    runner = Runner.from_cfg(config)
    runner.train()
    return runner


def runner_step(runner: Runner) -> Callable[[], None]:
    loop: Any = runner.train_loop
    batches: Iterator[Any] = loop.dataloader_iterator
    return lambda: loop.run_iter(next(batches))


def bare_step(runner: Runner, with_head: bool) -> Callable[[], None]:
    """Forward, backward and the same optimiser, on one batch that is already in memory."""
    model: Any = runner.model
    batch = model.data_preprocessor(next(runner.train_loop.dataloader_iterator), True)['inputs']
    network = copy.deepcopy(model if with_head else model.backbone)
    network.train()
    tune_model(network)
    settings = dict(runner.cfg.optim_wrapper.optimizer)
    optimiser = getattr(torch.optim, settings.pop('type'))(network.parameters(), **settings)

    def step() -> None:
        (network(batch) if with_head else network(batch)[-1]).float().mean().backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def seconds_per_step(step: Callable[[], None]) -> float:
    step()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config', nargs='?', default='pcaunet_r50_horse')
    config = read_config(parser.parse_args().config)
    with tempfile.TemporaryDirectory() as folder:
        tuned = started_runner(config, 'tuned', folder, {})
        untuned = {'default_hooks.precision': dict(precision='float32', channels_last=False)}
        steps = {
            'Runner, default': runner_step(tuned),
            'bare backbone': bare_step(tuned, with_head=False),
            'bare network': bare_step(tuned, with_head=True),
            'Runner, plain float32': runner_step(started_runner(config, 'plain', folder, untuned)),
        }
        rounds = [{name: seconds_per_step(s) for name, s in steps.items()} for _ in range(ROUNDS)]
    print(f'Default precision: {tuned.model.autocast_dtype}')
    for name in steps:
        taken = statistics.median(each[name] for each in rounds)
        ratios = (
            f'{statistics.median(each[name] / each[bare] for each in rounds):.2f}× the {bare}'
            for bare in ('bare backbone', 'bare network')
        )
        print(f'{name}: {1000 * taken:.0f} ms a step, {", ".join(ratios)}')


if __name__ == '__main__':
    main()
