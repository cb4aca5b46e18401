"""Keeping each class's weights when a model goes on with other classes."""

from collections.abc import Sequence

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...shape.basis import THRESHOLD
from ..runner_parts import is_starting_to_train

HEAD = 'decode_head.'


@HOOKS.register_module()
class KeepClassesHook(Hook):
    """Reorders the last layer of the `PCADecodeHead` in `load_from`, for this run's classes.

    Args:
        earlier_labels: For each class, its number in that model, or None if it is new.
    """

    def __init__(self, earlier_labels: Sequence[int | None]) -> None:
        self.earlier_labels = earlier_labels

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if is_starting_to_train(runner) and not runner._resume:
            checkpoint['state_dict'] |= last_layer_for(
                checkpoint['state_dict'], self.earlier_labels
            )


def last_layer_for(
    weights: dict[str, torch.Tensor], earlier_labels: Sequence[int | None]
) -> dict[str, torch.Tensor]:
    """The kept classes rank as they did. A new one starts at the mean of all, so it never wins."""
    weight, bias = weights[f'{HEAD}conv_seg.weight'], weights[f'{HEAD}conv_seg.bias']
    components, mean = weights[f'{HEAD}basis.components'], weights[f'{HEAD}basis.mean']
    # These coefficients decode to a logit of 0. Measured from them, logits can be subtracted.
    neutral = components @ (THRESHOLD - mean)
    rows = torch.cat([weight.flatten(1), bias[:, None]], 1).unflatten(0, (-1, len(neutral)))
    rows[:, :, -1] -= neutral
    if len(rows) == 1:  # two classes share one shape, against a background of 0
        rows = torch.cat([torch.zeros_like(rows), rows])
    rows = torch.stack([rows.mean(0) if old is None else rows[old] for old in earlier_labels])
    if len(rows) == 2:
        rows = rows[1:] - rows[:1]
    rows[:, :, -1] += neutral
    rows = rows.flatten(0, 1)
    return {f'{HEAD}conv_seg.weight': rows[:, :-1, None, None], f'{HEAD}conv_seg.bias': rows[:, -1]}
