"""Sparing MMCV's attention layer the work that it throws away."""

from typing import Any

from mmcv.cnn.bricks.transformer import MultiheadAttention
from torch import nn


def use_fast_attention(model: Any) -> None:
    for module in model.modules():
        if type(module) is MultiheadAttention:
            module.attn.register_forward_pre_hook(_lean_arguments, with_kwargs=True)


def _lean_arguments(layer: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Asking for the weights rules out the fused kernel.

    A frozen layer also multiplies a transposed batch token by token, at half the speed.
    """
    inputs = {name: kwargs[name].contiguous() for name in ('query', 'key', 'value')}
    return args, kwargs | inputs | {'need_weights': False}
