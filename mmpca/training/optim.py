"""The optimiser: its parameter groups, its loss scale and its learning rate schedule."""

from typing import Any

import torch
from mmengine.optim import AmpOptimWrapper, DefaultOptimWrapperConstructor, OptimWrapper
from mmengine.optim.scheduler.lr_scheduler import LRSchedulerMixin
from mmengine.optim.scheduler.param_scheduler import _ParamScheduler
from mmengine.registry import OPTIM_WRAPPERS
from mmseg.registry import OPTIM_WRAPPER_CONSTRUCTORS, PARAM_SCHEDULERS
from torch import nn

from ..utils.config_parts import Part, type_name


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class GroupingConstructor(DefaultOptimWrapperConstructor):
    """MMEngine's constructor, but parameters with the same settings share one group.

    With a `paramwise_cfg`, MMEngine makes a group for each parameter. A fused optimiser then makes
    hundreds of calls, which is a tenth of a small network's training time.
    """

    def add_params(
        self, params: list[dict], module: nn.Module, prefix: str = '', **kw: Any
    ) -> None:
        super().add_params(params, module, prefix, **kw)
        if prefix:  # a submodule's call
            return
        merged: dict[tuple, list[nn.Parameter]] = {}
        for group in params:
            settings = tuple(sorted(item for item in group.items() if item[0] != 'params'))
            merged.setdefault(settings, []).extend(group['params'])
        params[:] = [dict(settings, params=members) for settings, members in merged.items()]


@PARAM_SCHEDULERS.register_module()
class WarmupDecayLR(LRSchedulerMixin, _ParamScheduler):
    """Rises linearly over the first `warmup` share of the steps, then falls linearly to zero.

    MMEngine's `OneCycleLR` needs each parameter group's peak listed, and a pair of `LinearLR`
    needs its turning point in epochs. This one needs no change when `max_epochs` or `lr_mult` does.
    """

    def __init__(self, optimizer: OptimWrapper, warmup: float = 0.1, **kwargs: Any) -> None:
        self.warmup = warmup
        super().__init__(optimizer, **kwargs)

    def load_state_dict(self, state_dict: dict) -> None:
        # A run that is resumed with more epochs would otherwise go on at a rate of zero.
        super().load_state_dict({**state_dict, 'end': self.end})

    def _get_value(self) -> list[float]:
        steps = self.end - self.begin
        rising = (self.last_step + 1) / max(self.warmup * steps, 1)
        falling = (steps - self.last_step) / max((1 - self.warmup) * steps, 1)
        return [peak * max(0, min(rising, falling, 1)) for peak in self.base_values]


class ScaledOptimWrapper(AmpOptimWrapper):
    """MMEngine's loss scaling, on any device, for a model that does its own autocasting."""

    optim_context = OptimWrapper.optim_context

    def __init__(self, device_type: str, **kwargs: Any) -> None:
        OptimWrapper.__init__(self, **kwargs)  # the parent would insist on CUDA
        self._scale_update_param = None
        if hasattr(torch.amp, 'GradScaler'):
            self.loss_scaler = torch.amp.GradScaler(device_type)
        else:  # before PyTorch 2.3
            self.loss_scaler = torch.cuda.amp.GradScaler(enabled=device_type == 'cuda')


def with_loss_scale(wrapper: Part, device: torch.device) -> Part:
    """Without one, float16 gradients underflow."""
    if type_name(wrapper) not in ('', 'OptimWrapper'):
        return wrapper
    return dict(wrapper, type=ScaledOptimWrapper, device_type=device.type)


def with_uncompiled_step(wrapper: Part) -> Part:
    """With `compile=True`, MMEngine would compile the optimiser's step along with the model.

    Dynamo fails on the groups of `paramwise_cfg`, and compiles again for each new learning rate.
    """
    kind = wrapper.get('type', OptimWrapper)
    base = OPTIM_WRAPPERS.get(kind) if isinstance(kind, str) else kind
    methods = {'update_params': torch.compiler.disable(base.update_params)}
    return dict(wrapper, type=type(base.__name__, (base,), methods))
