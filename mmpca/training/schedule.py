"""A learning rate schedule that follows the length of the run."""

from typing import Any

from mmengine.optim.scheduler.lr_scheduler import LRSchedulerMixin
from mmengine.optim.scheduler.param_scheduler import _ParamScheduler
from mmseg.registry import PARAM_SCHEDULERS


@PARAM_SCHEDULERS.register_module()
class WarmupDecayLR(LRSchedulerMixin, _ParamScheduler):
    """Rises linearly over the first `warmup` share of the steps, then falls linearly to zero.

    MMEngine's `OneCycleLR` needs each parameter group's peak listed, and a pair of `LinearLR`
    needs its turning point in epochs. This one needs no change when `max_epochs` or `lr_mult` does.
    """

    def __init__(self, optimizer: Any, warmup: float = 0.1, **kwargs: Any) -> None:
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
