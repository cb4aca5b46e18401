"""Training and testing in the fastest precision and memory layout."""

from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..models.precision import tune_model
from .runner_parts import bare_model


@HOOKS.register_module()
class PrecisionHook(Hook):
    """Applies `tune_model` to training and testing. The weights stay in float32.

    Args:
        precision: `auto`, `float32`, `bfloat16` or `float16`.
        channels_last: Whether to change the memory layout.
    """

    priority = 'HIGHEST'

    def __init__(self, precision: str = 'auto', channels_last: bool = True) -> None:
        self.precision = precision
        self.channels_last = channels_last

    def before_run(self, runner: Runner) -> None:
        model = bare_model(runner.model)
        dtype = tune_model(model, self.precision, self.channels_last)
        layout = ', channels-last' if self.channels_last else ''
        runner.logger.info(f'Computing in {str(dtype).removeprefix("torch.")}{layout}.')
        # float16 gradients underflow without a loss scale.
        if dtype == torch.float16 and type(runner.optim_wrapper) is OptimWrapper:
            ScaledOptimWrapper.convert(runner.optim_wrapper, next(model.parameters()).device)


class ScaledOptimWrapper(AmpOptimWrapper):
    """MMEngine's loss scaling, on any device, for a model that does its own autocasting."""

    optim_context = OptimWrapper.optim_context
    _global_step = -1

    @classmethod
    def convert(cls, wrapper: Any, device: torch.device) -> None:
        """In place, because the schedulers already hold the wrapper."""
        wrapper.__class__ = cls
        wrapper._scale_update_param = None
        if hasattr(torch.amp, 'GradScaler'):
            wrapper.loss_scaler = torch.amp.GradScaler(device.type)
        else:  # before PyTorch 2.3
            wrapper.loss_scaler = torch.cuda.amp.GradScaler(enabled=device.type == 'cuda')
        # The schedulers count steps with a copy of the plain `step`, which would hide ours.
        vars(wrapper).pop('step', None)

    def step(self, **kwargs: Any) -> None:
        self._global_step += 1
        super().step(**kwargs)

    step._with_counter = True  # type: ignore[attr-defined]
