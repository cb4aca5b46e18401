"""`compile=True` in a config. MMEngine compiles the optimiser's step along with the model.

Dynamo fails on the parameter groups that `paramwise_cfg` makes, and would otherwise compile again
for each new learning rate.
"""

import torch
from mmengine.runner import Runner

_stock_maybe_compile = Runner._maybe_compile


def _maybe_compile(self: Runner, target: str) -> None:
    if self.cfg.get('compile') not in (None, False):
        wrapper = self.optim_wrapper
        wrapper.update_params = torch.compiler.disable(wrapper.update_params)  # type: ignore
    _stock_maybe_compile(self, target)


Runner._maybe_compile = _maybe_compile  # type: ignore[method-assign]
