"""Training and testing in the fastest precision and memory layout."""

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
        plain = runner.optim_wrapper
        on_cuda = next(model.parameters()).is_cuda
        if dtype == torch.float16 and on_cuda and type(plain) is OptimWrapper:
            # float16 gradients underflow without a loss scale. The two wrappers share their
            # state, because the schedulers already hold the first.
            scaled = AmpOptimWrapper(optimizer=plain.optimizer)
            vars(scaled).update(vars(plain))
            runner.optim_wrapper = scaled
