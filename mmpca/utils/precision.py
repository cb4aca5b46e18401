"""The fast path: channels-last weights, and the lowest precision that the device runs natively."""

import contextlib
import functools

import torch
from mmcv.cnn.bricks.transformer import MultiheadAttention
from torch import nn

from .errors import InputError

PRECISIONS = {'float32': torch.float32, 'bfloat16': torch.bfloat16, 'float16': torch.float16}
WIDEST_VECTOR = 16  # floats in an AVX-512 register

Context = contextlib.AbstractContextManager[object]


def best_dtype(device: torch.device) -> torch.dtype:
    if device.type == 'cuda':
        native = torch.cuda.get_device_capability(device) >= (8, 0)
        return torch.bfloat16 if native else torch.float16
    # oneDNN also "supports" bfloat16 on plain AVX-512, by an emulation slower than float32.
    is_native = getattr(torch.cpu, '_is_avx512_bf16_supported', None)  # older releases cannot tell
    return torch.bfloat16 if device.type == 'cpu' and is_native and is_native() else torch.float32


def tune_model(
    model: nn.Module, precision: str = 'auto', channels_last: bool = True
) -> torch.dtype:
    """Put a model, already on its device, on the fast path. Returns the type it computes in."""
    if precision not in ('auto', *PRECISIONS):
        raise InputError(f'precision={precision!r} is unknown: use auto, {", ".join(PRECISIONS)}.')
    device = next(model.parameters()).device
    dtype = PRECISIONS.get(precision) or best_dtype(device)
    channels_last &= device.type != 'mps'  # whose batch norm has faults in that layout
    for module in model.modules():
        if type(module) is MultiheadAttention:
            module.get_submodule('attn').register_forward_pre_hook(
                _without_attention_weights, with_kwargs=True
            )
        # Convolutions pass their weights' layout on to the activations. Other 4-D parameters are
        # left alone, because their modules may `view` them.
        if isinstance(module, nn.Conv2d):
            if channels_last and _breaks_in_channels_last(module):
                module.register_forward_pre_hook(_to_channels_first)
            elif channels_last:
                module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            if dtype != torch.float32 and _needs_float32(module):
                _extend(module, _LearnsInFloat32)
    model.autocast_dtype = dtype  # type: ignore[assignment]
    if dtype != torch.float32:
        _extend(model, _Autocasts)
    return dtype


def dtype_of(model: nn.Module) -> torch.dtype:
    """The type that `tune_model` has chosen for it, or else float32."""
    return getattr(model, 'autocast_dtype', torch.float32)


def autocast(model: nn.Module) -> Context:
    """A context in which to call the parts of a model."""
    if dtype_of(model) == torch.float32:
        return contextlib.nullcontext()
    return torch.autocast(next(model.parameters()).device.type, dtype_of(model))


def full_precision(device: torch.device) -> Context:
    """A context without autocast. Older PyTorch refuses even that for devices that have none."""
    is_available = getattr(torch.amp, 'is_autocast_available', ('cpu', 'cuda').__contains__)
    if not is_available(device.type):
        return contextlib.nullcontext()
    return torch.autocast(device.type, enabled=False)


def is_plain_conv(module: nn.Module | None) -> bool:
    """Not if a subclass or another's hook may transform its weights, as weight norm does."""
    if module is None or _untuned_type(module) is not nn.Conv2d:
        return False
    return set(module._forward_pre_hooks.values()) <= {_to_channels_first}


def _untuned_type(module: nn.Module) -> type:
    is_extended = isinstance(module, _Autocasts | _LearnsInFloat32)
    return type(module).__bases__[1] if is_extended else type(module)


class _Autocasts(nn.Module):
    def forward(self, *args: object, **kwargs: object) -> object:
        with autocast(self):
            return super().forward(*args, **kwargs)


class _LearnsInFloat32(nn.Module):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not torch.is_grad_enabled():
            return super().forward(inputs)
        with full_precision(inputs.device):
            return super().forward(inputs.float()).to(inputs.dtype)


def _extend(module: nn.Module, mixin: type) -> None:
    """By a subclass, as `torch.nn.utils.parametrize` does it, so a copy for EMA has it too."""
    module.__class__ = _subclass(mixin, _untuned_type(module))


@functools.cache
def _subclass(mixin: type, base: type) -> type[nn.Module]:
    return type(base.__name__, (mixin, base), {'__module__': base.__module__})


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


def _without_attention_weights(
    layer: nn.Module, args: tuple[object, ...], kwargs: dict[str, torch.Tensor]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """MMCV asks for the weights and throws them away, which rules out the fused kernel.

    A frozen layer also multiplies a transposed batch token by token, at half the speed.
    """
    inputs = {name: kwargs[name].contiguous() for name in ('query', 'key', 'value')}
    return args, {**kwargs, **inputs, 'need_weights': False}
