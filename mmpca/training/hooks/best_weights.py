"""Ending a run with earlier weights, where validation shows that they are clearly better."""

from typing import TypedDict

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...evaluation.headline import CLASS_IOU, ImageCounts, is_clearly_better
from ...utils.errors import InputError
from ..result import Evaluation, result_of
from ..runner_parts import bare_model, final_model

# With no scores for single images, earlier weights must lead by this share of their score.
CLEAR_SHARE = 0.1


class Candidate(TypedDict, total=False):
    """Plain data, for checkpoints. `counts` holds the two arrays of `ImageCounts`."""

    step: int
    score: float
    counts: torch.Tensor
    weights: dict[str, torch.Tensor]


@HOOKS.register_module()
class BestWeightsHook(Hook):
    """Keeps the final weights, unless those of the best validation are clearly better.

    Checkpoints carry the best ones along, so a resumed run ends as an unbroken one would.

    Args:
        metric: The score that says which validation was the best. By default, the headline.
    """

    # Ahead of EMAHook, so that the model still holds the averaged weights that were scored.
    priority = 'ABOVE_NORMAL'

    def __init__(self, metric: str | None = None) -> None:
        self.metric = metric
        self._best, self._last = Candidate(), Candidate()
        self._is_training = False

    def before_train(self, runner: Runner) -> None:
        self._result, self._is_training = result_of(runner), True

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        evaluation = self._result.validation if self._is_training else None
        if evaluation is None or (score := self._score(evaluation)) is None:
            return
        self._last = Candidate(step=runner.iter, score=score)
        headline = evaluation.headline
        if evaluation.findings and (headline is None or headline.key == CLASS_IOU):
            counts = evaluation.findings.counts
            self._last['counts'] = torch.from_numpy(np.stack([counts.overlaps, counts.unions]))
        if score >= self._best.get('score', float('-inf')):
            weights = bare_model(runner.model).state_dict()
            copies = {name: tensor.to('cpu', copy=True) for name, tensor in weights.items()}
            self._best = {**self._last, 'weights': copies}

    def after_train(self, runner: Runner) -> None:
        self._is_training = False
        if not (self._best and self._last and _clearly_leads(self._best, self._last)):
            return
        for model in (bare_model(runner.model), final_model(runner)):
            model.load_state_dict(self._best['weights'])
        self._result.kept_step = self._best['step']
        runner.logger.info(
            f'Keeping the weights of step {self._best["step"]}, which scored '
            f'{self._best["score"]:.4f} against {self._last["score"]:.4f} at the end.'
        )

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint.update(best_weights=self._best, last_validation=self._last)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        # Fine-tuning starts a new contest, perhaps on other data.
        if runner._resume:
            self._best = checkpoint.get('best_weights', {})
            self._last = checkpoint.get('last_validation', {})

    def _score(self, evaluation: Evaluation) -> float | None:
        """None where the validation images hold no object, and so cannot choose."""
        if self.metric in evaluation.scores:
            return evaluation.scores[self.metric]
        if self.metric in (None, CLASS_IOU) and (evaluation.headline or evaluation.findings):
            return evaluation.headline.value if evaluation.headline else None
        raise InputError(
            f"Validation gives no {self.metric or 'known score'}: set BestWeightsHook's metric "
            f'to one of {", ".join(evaluation.scores)}.'
        )


def _clearly_leads(best: Candidate, last: Candidate) -> bool:
    counts = [each['counts'].numpy() for each in (best, last) if 'counts' in each]
    # A resumed run may validate on other images.
    if len(counts) == 2 and counts[0].shape == counts[1].shape:
        return is_clearly_better(ImageCounts(*counts[0]), ImageCounts(*counts[1]))
    return best['score'] - last['score'] > CLEAR_SHARE * abs(best['score'])
