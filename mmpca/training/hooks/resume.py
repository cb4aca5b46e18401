"""A resumed run that equals an uninterrupted one."""

import itertools
from typing import Any, SupportsInt

import torch
from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import BaseLoop, EpochBasedTrainLoop, IterBasedTrainLoop, Runner
from mmseg.registry import HOOKS

from ...utils.errors import InputError, first_few
from ..run_settings import differences, run_settings
from ..runner_parts import bare_model, is_starting_to_train
from ..seeded_batches import (
    MODEL,
    SeededBatches,
    has_indexed_batches,
    sampler_of,
    seed_cpu,
    seed_for,
    with_batches,
)


@HOOKS.register_module()
class ResumeHook(Hook):
    """Seeds each step by its number, and refuses to resume with settings that change the run.

    No generator's state needs saving, and the number of workers has no effect on the result.
    """

    # After the hooks that prepare the model, some of which read the training data.
    priority = 'LOWEST'

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self.resumed: dict[str, Any] = {}
        self.epoch: int | None = None
        self.epoch_start = 0
        self.validated_step: int | None = None
        self.is_on_cpu = True

    def before_run(self, runner: Runner) -> None:
        if is_starting_to_train(runner):
            self.settings = run_settings(runner)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        meta, parameters = checkpoint['meta'], bare_model(runner.model).named_parameters()
        checkpoint['run'] = dict(
            settings=self.settings,
            sampler_seed=_int_or_none(getattr(sampler_of(runner.train_dataloader), 'seed', None)),
            batches_done=meta['iter'] - self.epoch_start if meta['epoch'] == self.epoch else 0,
            validated=self.validated_step == meta['iter'],
            # There are some only in the middle of an accumulation.
            gradients={name: each.grad.cpu() for name, each in parameters if each.grad is not None},
        )

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if not (runner._resume and is_starting_to_train(runner)):
            return
        self.resumed = checkpoint.get('run', {})
        if changed := differences(*self._then_and_now(runner, checkpoint.get('meta', {}))):
            raise InputError(
                f'Cannot resume {runner._load_from}: {first_few(changed, 3)}. Resume with the '
                'earlier settings, or start a new run from these weights with another --work-dir '
                f'and --cfg-options load_from={runner._load_from}'
            )

    def before_train(self, runner: Runner) -> None:
        loop, loader = runner.train_loop, runner.train_dataloader
        self.is_on_cpu = next(runner.model.parameters()).is_cpu
        for name, parameter in bare_model(runner.model).named_parameters():
            if (gradient := self.resumed.get('gradients', {}).pop(name, None)) is not None:
                parameter.grad = torch.empty_like(parameter).copy_(gradient)
        if self.resumed.get('sampler_seed') is not None:
            # With no seed in the config, the sampler was built with a new one.
            sampler_of(loader).seed = self.resumed['sampler_seed']
        if has_indexed_batches(loader) and isinstance(loop, IterBasedTrainLoop):
            batches = with_batches(loader, SeededBatches(runner, loader, True, loop.iter))
            # The loop starts by taking one item for each step that is done.
            loop.dataloader_iterator = itertools.chain(itertools.repeat(None, loop.iter), batches)  # type: ignore
        elif has_indexed_batches(loader) and isinstance(loop, EpochBasedTrainLoop):
            done = self.resumed.get('batches_done', 0)
            loop.dataloader = with_batches(loader, SeededBatches(runner, loader, False, done))
        if self.resumed.get('validated') is False and self._is_validation_due(loop):
            runner.val_loop.run()  # MMEngine validates after it saves, so the result was lost

    def before_train_epoch(self, runner: Runner) -> None:
        self.epoch = runner.epoch
        self.epoch_start = runner.iter - self.resumed.pop('batches_done', 0)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        seed = seed_for(runner, MODEL, runner.iter)
        seed_cpu(seed)
        if not self.is_on_cpu:
            torch.manual_seed(seed)

    def before_val(self, runner: Runner) -> None:
        if isinstance(runner._train_loop, BaseLoop):
            self.validated_step = runner.iter

    def _then_and_now(self, runner: Runner, meta: dict[str, Any]) -> tuple[dict, dict]:
        then, now = {}, {}
        if self.resumed:
            then, now = dict(self.resumed['settings']), dict(self.settings)
        elif isinstance(runner.train_loop, EpochBasedTrainLoop) and meta.get('epoch'):
            # An older checkpoint has no settings, but this shows another batch size or data set.
            steps = len(runner.train_dataloader)
            if meta['iter'] != meta['epoch'] * steps and _saves_by_epoch(runner):
                then['the steps in an epoch'] = meta['iter'] // meta['epoch']
                now['the steps in an epoch'] = steps
        if (seed := runner._randomness_cfg.get('seed')) is not None:
            then['randomness.seed'], now['randomness.seed'] = meta.get('seed', seed), seed
        return then, now

    def _is_validation_due(self, loop: BaseLoop) -> bool:
        if isinstance(loop, IterBasedTrainLoop):
            done, total = loop.iter, loop.max_iters
        elif isinstance(loop, EpochBasedTrainLoop) and not self.resumed['batches_done']:
            done, total = loop.epoch, loop.max_epochs
        else:
            return False
        loop._decide_current_val_interval()
        is_due = done >= loop.val_begin and (done % loop.val_interval == 0 or done == total)
        return is_due and loop.runner.val_loop is not None


def _saves_by_epoch(runner: Runner) -> bool:
    return all(hook.by_epoch for hook in runner.hooks if isinstance(hook, CheckpointHook))


def _int_or_none(value: SupportsInt | None) -> int | None:
    return None if value is None else int(value)
