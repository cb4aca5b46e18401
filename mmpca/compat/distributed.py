"""Distributed runs with no GPU, and of a head that reads only some of the backbone's features."""

import atexit
import datetime
from typing import Any

import torch
from mmengine.dist import init_dist, is_distributed
from mmengine.model import MMDistributedDataParallel, revert_sync_batchnorm
from torch import nn

from ..utils.devices import choose_device


def join_processes(launcher: str, device: str | torch.device | None, **options: Any) -> None:
    """MMEngine's `init_dist`, which would ask for a CUDA device even for a run on the CPU."""
    if is_distributed():
        return
    if choose_device(device).type != 'cpu' or launcher != 'pytorch':
        init_dist(launcher, **options)
        return
    seconds = options.get('timeout')
    timeout = datetime.timedelta(seconds=seconds) if seconds else None
    torch.distributed.init_process_group('gloo', timeout=timeout)
    atexit.register(_leave_group)


def wrap_for_cpu(model: nn.Module, find_unused_parameters: bool) -> nn.Module:
    return MMDistributedDataParallel(
        module=revert_sync_batchnorm(model),  # SyncBN has no CPU kernel
        broadcast_buffers=False,
        find_unused_parameters=find_unused_parameters,
    )


def give_all_features_gradients(model: nn.Module) -> None:
    """DistributedDataParallel waits for a gradient of every parameter, even of an unread stage.

    Its `find_unused_parameters` would break activation checkpointing.
    """
    if hasattr(model, 'decode_head') and hasattr(model, 'backbone'):
        model.get_submodule('neck' if model.with_neck else 'backbone').register_forward_hook(_tied)


def _leave_group() -> None:
    """MMEngine never does, and gloo's threads may abort a process that exits around them."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


class _Tie(torch.autograd.Function):
    """The identity. Autograd passes it zeros as the gradient of an output that was not used."""

    @staticmethod
    def forward(context: object, *features: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(feature.detach() for feature in features)

    @staticmethod
    def backward(context: object, *gradients: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return gradients


def _tied(module: nn.Module, inputs: object, features: Any) -> object:
    if type(features) in (list, tuple) and all(map(torch.is_tensor, features)):
        return type(features)(_Tie.apply(*features))
    return features
