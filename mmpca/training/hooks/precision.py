"""Training and testing in the fastest precision and memory layout."""

import torch
from mmengine.hooks import Hook
from mmengine.optim import OptimWrapper
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...utils.errors import InputError
from ...utils.precision import PRECISIONS, best_dtype, tune_model
from ..runner_parts import bare_model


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
        device = next(model.parameters()).device
        runner.logger.info(f'Computing in {str(dtype).removeprefix("torch.")} on {device}.')
        if dtype == torch.float16 and type(runner.optim_wrapper) is OptimWrapper:
            raise InputError(
                'float16 gradients underflow without a loss scale, which this Runner does not '
                "add: set optim_wrapper.type='AmpOptimWrapper', or the precision to float32."
            )

    def dtype_on(self, device: torch.device) -> torch.dtype:
        return PRECISIONS.get(self.precision) or best_dtype(device)
