"""Finding what a checkpoint fails to supply."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from .errors import InputError, first_few

USUAL_ADVICE = 'use a checkpoint that was trained with this config'


def checkpoint_weights(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's state dict, under the names of a model that is not wrapped."""
    weights = checkpoint.get('state_dict', checkpoint)
    return {str(name).removeprefix('module.'): tensor for name, tensor in weights.items()}


def require_weights(model: nn.Module, checkpoint: Mapping[str, Any], source: object) -> None:
    """Stop unless `checkpoint`, read from `source`, holds all that `model` predicts with."""
    weights = checkpoint_weights(checkpoint)
    absent = [n for n in absent_weights(model, weights) if not n.startswith('auxiliary_head.')]
    _refuse(absent, source, getattr(model, 'checkpoint_advice', USUAL_ADVICE))
    if diverged := diverged_weights(weights):
        raise InputError(
            f'{source} holds NaN or infinity in {first_few(diverged, 2)}, so its training '
            'diverged: use an earlier checkpoint, or train again with a lower learning rate.'
        )
    # Weights that were trained behind another layer, such as attention, are wrong without it.
    known = model.state_dict()
    if extra := [n for n in weights if n.startswith(('neck.', 'decode_head.')) and n not in known]:
        raise InputError(
            f'{source} also has {first_few(extra, 3)}, which this model lacks: use the config '
            'that it was trained with.'
        )


def diverged_weights(weights: Mapping[str, Any]) -> list[str]:
    """Masks and limits may rightly hold infinity, so it counts only in weights and statistics."""
    learnt = ('weight', 'bias', 'running_mean', 'running_var')
    return [
        name
        for name, tensor in weights.items()
        if torch.is_tensor(tensor)
        and (~tensor.isfinite() if name.endswith(learnt) else tensor.isnan()).any()
    ]


class LoadedWeights:
    """Remembers what the checkpoints loaded into a model lacked, up to and including `head`.

    MMEngine only logs that, which suits fine-tuning. But `mmseg.apis` runs no hooks, so nothing
    else would stop it from predicting with random weights.
    """

    def __init__(self, head: nn.Module) -> None:
        self.absent: list[str] | None = None
        head._register_load_state_dict_pre_hook(self._note, with_module=True)

    def require_all(self) -> None:
        _refuse(self.absent, 'The checkpoint', USUAL_ADVICE)

    def _note(self, head: nn.Module, state_dict: Any, prefix: str, *others: Any) -> None:
        missing_so_far = others[2]  # the backbone and the neck load before the head
        absent = [*filter(_matters, missing_so_far), *absent_weights(head, state_dict, prefix)]
        self.absent = [name for name in absent if self.absent is None or name in self.absent]


def _refuse(absent: list[str] | None, source: object, advice: str) -> None:
    if absent:
        raise InputError(
            f'{source} lacks {first_few(absent, 3)}, or has other sizes for them: {advice}.'
        )


def absent_weights(module: nn.Module, state_dict: Mapping[str, Any], prefix: str = '') -> list[str]:
    """The entries of `module` that `state_dict` lacks, or has in another shape."""
    return [
        name
        for name, tensor in module.state_dict(prefix=prefix).items()
        if _matters(name) and getattr(state_dict.get(name), 'shape', None) != tensor.shape
    ]


def _matters(name: str) -> bool:
    """Older checkpoints omit batch norm's step counter, timm's normalisation and a least area."""
    return not name.endswith(('num_batches_tracked', '.renormalisation', '.least_area'))
