"""The arithmetic and the memory that a call takes."""

import math
import os
from collections.abc import Callable
from itertools import accumulate

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode


def multiply_adds(model: nn.Module, call: Callable[[], object]) -> int:
    """In the convolutions, matrix products and attention of `call`, which runs `model`."""
    frozen = [parameter for parameter in model.parameters() if not parameter.requires_grad]
    # With gradients to keep, attention avoids the fused kernels that the counter cannot see into.
    model.requires_grad_(True)
    on_cpu = getattr(torch.ops.aten, '_scaled_dot_product_flash_attention_for_cpu', None)
    counter = FlopCounterMode(display=False, custom_mapping={on_cpu: _attention} if on_cpu else {})
    with torch.enable_grad(), counter:
        call()
    for parameter in frozen:
        parameter.requires_grad_(False)
    return counter.get_total_flops() // 2


def peak_bytes(model: nn.Module, call: Callable[[], object]) -> int:
    """The model's weights, plus the most that `call` has allocated for tensors at one time."""
    weights = sum(tensor.nbytes for tensor in (*model.parameters(), *model.buffers()))
    device = next(model.parameters()).device
    if device.type == 'cuda':
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return weights + torch.cuda.max_memory_allocated(device) - before
    os.environ.setdefault('KINETO_LOG_LEVEL', '6')  # or it reports a missing GPU as an error
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        call()
    events = profile.kineto_results.events()  # type: ignore[union-attr]
    changes = (event.nbytes() for event in events if event.name() == '[memory]')
    return weights + max(accumulate(changes, initial=0))


def _attention(
    query: torch.Size, key: torch.Size, value: torch.Size, *args: object, **kwargs: object
) -> int:
    """FLOPs from the three shapes, each (N, heads, tokens, width)."""
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])
