"""Stopping a run whose loss or weights are no longer finite."""

import math
from typing import NoReturn

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...utils.errors import InputError, first_few
from ...utils.weights import diverged_weights
from ..result import result_of
from ..runner_parts import bare_model

MOST_SKIPPED_STEPS = 20


@HOOKS.register_module()
class DivergenceHook(Hook):
    """Stops at a NaN or infinite loss, and before any such weights are saved.

    With a float16 loss scale, a step that overflows is skipped and harms nothing, so the run goes
    on unless `MOST_SKIPPED_STEPS` losses in a row are not finite.
    """

    # Ahead of every hook that saves weights.
    priority = 'VERY_HIGH'

    def __init__(self) -> None:
        self.skipped = 0

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: object = None, outputs: dict | None = None
    ) -> None:
        loss = torch.as_tensor((outputs or {}).get('loss', 0)).item()
        self.skipped = 0 if math.isfinite(loss) else self.skipped + 1
        if self.skipped >= (MOST_SKIPPED_STEPS if _has_loss_scale(runner) else 1):
            _stop(runner, f'The loss is {loss} at step {runner.iter + 1}')

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        _require_finite(runner, checkpoint['state_dict'])

    def after_train(self, runner: Runner) -> None:
        _require_finite(runner, bare_model(runner.model).state_dict())


def _has_loss_scale(runner: Runner) -> bool:
    scaler = getattr(runner.optim_wrapper, 'loss_scaler', None)
    return scaler is not None and scaler.is_enabled()


def _require_finite(runner: Runner, weights: dict[str, torch.Tensor]) -> None:
    if names := diverged_weights(weights):
        _stop(runner, f'The weights are no longer finite ({first_few(names, 2)})')


def _stop(runner: Runner, cause: str) -> NoReturn:
    kept = result_of(runner).checkpoint
    other_cure = ', or compute in float32' if _has_loss_scale(runner) else ''
    raise InputError(
        f'{cause}, so training has stopped'
        + (f'; the last good checkpoint is {kept}' if kept else ' with no checkpoint saved')
        + f'. Start a new run with a lower optim_wrapper.optimizer.lr{other_cure}.'
    )
