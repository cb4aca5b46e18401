"""Ending a run with the weights that scored best in validation."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..utils.errors import InputError
from .runner_parts import bare_model

CHECKPOINT_KEY = 'best_weights'
# In the message hub: the step whose weights the model was left with.
BEST_STEP = 'best_step'


@HOOKS.register_module()
class BestWeightsHook(Hook):
    """Puts the best weights back into the model when training ends, before it is saved.

    Checkpoints carry them along, so a resumed run ends as an unbroken one would.

    Args:
        metric: The validation score to maximise.
    """

    def __init__(self, metric: str) -> None:
        self.metric = metric
        self._best: dict[str, Any] = {}
        self._is_training = False

    def before_train(self, runner: Runner) -> None:
        self._is_training = True

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        if not self._is_training or not metrics:  # CocoMetric has none if nothing is detected
            return
        if self.metric not in metrics:
            raise InputError(
                f"Validation gives no {self.metric}: set BestWeightsHook's metric to one of "
                f'{", ".join(metrics)}.'
            )
        score = float(metrics[self.metric])
        if score >= self._best.get('score', float('-inf')):
            weights = bare_model(runner.model).state_dict()
            copies = {name: tensor.to('cpu', copy=True) for name, tensor in weights.items()}
            self._best = dict(score=score, step=runner.iter, weights=copies)

    def after_train(self, runner: Runner) -> None:
        self._is_training = False
        if not self._best:
            return
        model, step = bare_model(runner.model), self._best['step']
        model.load_state_dict(self._best['weights'])
        runner.message_hub.update_info(BEST_STEP, step, resumed=False)
        runner.logger.info(
            f'Keeping the weights of step {step}: {self.metric} {self._best["score"]:.4f}.'
        )

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint[CHECKPOINT_KEY] = self._best

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # Fine-tuning starts a new contest, perhaps on other data.
        if runner._resume:
            self._best = checkpoint.get(CHECKPOINT_KEY, {})
