"""Few parameter groups, for a fast optimiser step."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmseg.registry import OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn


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
