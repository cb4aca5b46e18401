"""The fast path: channels-last weights, and the lowest precision that the device runs natively."""

import contextlib
from types import MethodType
from typing import Any

import torch
from torch import nn

from ..utils.errors import InputError
from .fast_argmax import use_fast_argmax
from .fast_attention import use_fast_attention

PRECISIONS = {'float32': torch.float32, 'bfloat16': torch.bfloat16, 'float16': torch.float16}
WIDEST_VECTOR = 16  # floats in an AVX-512 register


def best_dtype(device: torch.device) -> torch.dtype:
    if device.type == 'cuda':
        native = torch.cuda.get_device_capability(device) >= (8, 0)
        return torch.bfloat16 if native else torch.float16
    # oneDNN also "supports" bfloat16 on plain AVX-512, by an emulation slower than float32.
    is_native = getattr(torch.cpu, '_is_avx512_bf16_supported', None)  # older releases cannot tell
    return torch.bfloat16 if device.type == 'cpu' and is_native and is_native() else torch.float32


def tune_model(model: Any, precision: str = 'auto', channels_last: bool = True) -> torch.dtype:
    """Put a model, already on its device, on the fast path. Returns the type it computes in."""
    if precision not in ('auto', *PRECISIONS):
        raise InputError(f'precision={precision!r} is unknown: use auto, {", ".join(PRECISIONS)}.')
    dtype = PRECISIONS.get(precision) or best_dtype(next(model.parameters()).device)
    # Convolutions pass their weights' layout on to the activations. Other 4-D parameters are left
    # alone, because their modules may `view` them.
    for conv in (module for module in model.modules() if isinstance(module, nn.Conv2d)):
        if channels_last and _breaks_in_channels_last(conv):
            conv.register_forward_pre_hook(_to_channels_first)
        elif channels_last:
            conv.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if dtype != torch.float32 and _needs_float32(conv):
            conv.forward = MethodType(_learn_in_float32, conv)  # type: ignore[method-assign]
    use_fast_argmax(model)
    use_fast_attention(model)
    model.autocast_dtype = dtype
    # A bound method, not a closure: a deep copy of the model, as EMA makes, must call itself.
    model.forward = MethodType(_autocast_forward, model)
    return dtype


def _breaks_in_channels_last(conv: nn.Conv2d) -> bool:
    """oneDNN overruns a buffer in the gradient of such a layer: a crash, or wrong values.

    https://github.com/uxlfoundation/oneDNN/issues/6035
    """
    narrow = conv.in_channels // conv.groups < WIDEST_VECTOR
    return conv.weight.is_cpu and conv.kernel_size == (1, 1) and max(conv.stride) > 1 and narrow


def _to_channels_first(conv: nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    return inputs[0].contiguous()


def _needs_float32(conv: nn.Conv2d) -> bool:
    """oneDNN has no quick 16-bit gradient of such a layer: bfloat16 is up to 100 times slower."""
    is_depthwise = conv.groups == conv.in_channels > 1
    return (
        conv.weight.is_cpu and is_depthwise and (max(conv.kernel_size) > 3 or max(conv.stride) > 1)
    )


def _learn_in_float32(conv: nn.Conv2d, inputs: torch.Tensor) -> torch.Tensor:
    if not torch.is_grad_enabled():
        return type(conv).forward(conv, inputs)
    with full_precision(inputs.device):
        return type(conv).forward(conv, inputs.float()).to(inputs.dtype)


def precision_options(config: Any) -> dict[str, Any]:
    """The arguments of `tune_model` with which a config is tested: float32 if it has no hook."""
    hooks = [*(config.get('default_hooks') or {}).values(), *(config.get('custom_hooks') or [])]
    for hook in hooks:
        if isinstance(hook, dict) and 'PrecisionHook' in str(hook.get('type')):
            return {key: hook[key] for key in ('precision', 'channels_last') if key in hook}
    return {'precision': 'float32'}


def full_precision(device: torch.device) -> Any:
    """A context without autocast. Older PyTorch refuses even that for devices that have none."""
    is_available = getattr(torch.amp, 'is_autocast_available', ('cpu', 'cuda').__contains__)
    if not is_available(device.type):
        return contextlib.nullcontext()
    return torch.autocast(device.type, enabled=False)


def dtype_of(model: Any) -> torch.dtype:
    """The type that `tune_model` has chosen for it, or else float32."""
    return getattr(model, 'autocast_dtype', torch.float32)


def autocast(model: Any) -> Any:
    """A context in which to call the parts of a model."""
    if dtype_of(model) == torch.float32:
        return contextlib.nullcontext()
    return torch.autocast(next(model.parameters()).device.type, model.autocast_dtype)


def _autocast_forward(model: Any, *args: Any, **kwargs: Any) -> Any:
    with autocast(model):
        return type(model).forward(model, *args, **kwargs)
