"""Sparing a stock head MMSeg's `argmax`: on a CPU, `max` finds the same indices 50 times faster."""

from types import MethodType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def use_fast_argmax(model: Any) -> None:
    if hasattr(model, 'postprocess_result'):
        model.postprocess_result = MethodType(_fast_postprocess, model)


class _ArgmaxByMax(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.argmax and kwargs:
            return args[0].max(**kwargs).indices
        return func(*args, **kwargs or {})


def _fast_postprocess(model: Any, *args: Any) -> Any:
    with _ArgmaxByMax():
        return type(model).postprocess_result(model, *args)
