"""`torchrun` on a machine with no GPU, where MMEngine would still ask for a CUDA device."""

import atexit
import datetime
from typing import Any

import torch.distributed
from mmengine.device import get_device
from mmengine.model import MMDistributedDataParallel, is_model_wrapper, revert_sync_batchnorm
from mmengine.runner import Runner, runner
from torch import nn

_stock_init_dist = runner.init_dist
_stock_wrap_model = Runner.wrap_model


def init_dist(launcher: str, **options: Any) -> None:
    if get_device() != 'cpu' or launcher != 'pytorch':
        _stock_init_dist(launcher, **options)
        return
    seconds = options.get('timeout')
    timeout = datetime.timedelta(seconds=seconds) if seconds else None
    torch.distributed.init_process_group('gloo', timeout=timeout)
    atexit.register(_leave_group)


def _leave_group() -> None:
    """MMEngine never does, and gloo's threads may abort a process that exits around them."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


def wrap_model(self: Runner, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
    if (
        get_device() != 'cpu'
        or not self.distributed
        or model_wrapper_cfg
        or is_model_wrapper(model)
    ):
        return _stock_wrap_model(self, model_wrapper_cfg, model)
    return MMDistributedDataParallel(
        module=revert_sync_batchnorm(model),  # SyncBN has no CPU kernel
        broadcast_buffers=False,
        find_unused_parameters=self.cfg.get('find_unused_parameters', False),
    )


runner.init_dist = init_dist  # type: ignore[assignment]
Runner.wrap_model = wrap_model  # type: ignore[method-assign]
