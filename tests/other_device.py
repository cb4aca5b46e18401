"""A device of the type `other`, which computes on the CPU and is as strict as an accelerator.

Importing this changes PyTorch for good, so it belongs in a process of its own. The device refuses
NumPy, tensors of two devices in one operator, and work outside the main thread.
"""

import functools
import threading

import torch
from mmengine.structures import InstanceData
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME = 'other'
_setup_privateuseone_for_python_backend(NAME)
DEVICE, CPU, aten = torch.device(NAME, 0), torch.device('cpu'), torch.ops.aten
COPIES = {aten.copy_, aten._to_copy, aten._copy_from}
# A tensor on an accelerator takes indices from the CPU.
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
operators_run = 0


class Remote(torch.Tensor):
    """Claims the device, and keeps its values in a CPU tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = dict(strides=values.stride(), storage_offset=values.storage_offset())
        self = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        self.held = values
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, *args, **kwargs or {})

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == 'data':
            self.held = value.held

    def __deepcopy__(self, memo):
        copy = Remote(self.held.clone()).requires_grad_(self.requires_grad)
        vars(copy).update({key: value for key, value in vars(self).items() if key != 'held'})
        return copy

    def tolist(self):
        return self.held.tolist()

    def __repr__(self):
        return f'Remote({self.held})'


def _run(operator, *args, **kwargs):
    global operators_run
    operators_run += 1
    _require_allowed(operator, args, kwargs)
    leaves_device = kwargs.get('device') == CPU
    if 'device' in kwargs:
        kwargs['device'] = CPU
    held, options = tree_map_only(Remote, lambda each: each.held, (args, kwargs))
    result = STAND_INS.get(operator.overloadpacket, operator)(*held, **options)
    returned = operator._schema.returns
    if len(returned) == 1 and returned[0].alias_info and returned[0].alias_info.is_write:
        target = kwargs.get('out', args[0])
        if isinstance(target, Remote) and target.shape != result.shape:
            target.data = Remote(result)
        return target
    if operator.overloadpacket is aten._copy_from:
        return args[1]
    return result if leaves_device else tree_map_only(torch.Tensor, Remote, result)


def _require_allowed(operator, args, kwargs):
    assert threading.current_thread() is threading.main_thread(), f'{operator} in another thread'
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    on_cpu = [each for each in tensors if not isinstance(each, Remote) and each.dim()]
    if operator.overloadpacket in INDEXING:
        assert isinstance(args[0], Remote), 'A tensor on the CPU got indices from the device'
    elif operator.overloadpacket not in COPIES:
        assert not on_cpu, f'{operator} got tensors of two devices'


def _convolution_backward(gradient, inputs, weight, *options):
    return aten.convolution_backward(gradient, inputs, weight, [gradient.shape[1]], *options)


# PyTorch leaves these to each device.
STAND_INS = {
    aten._copy_from: lambda source, target, non_blocking=False: target.copy_(source),
    aten.convolution_overrideable: aten.convolution,
    aten.convolution_backward_overrideable: _convolution_backward,
}
# These are called with no tensor of ours, or with `__torch_dispatch__` turned off.
_library = torch.library.Library('aten', 'IMPL')
for _operator in (
    aten._copy_from.default, aten.empty.memory_format, aten.empty_strided.default,
    aten.arange.default, aten.arange.start, aten.arange.start_step, aten.linspace.default,
    aten.randperm.default,
):  # fmt: skip
    _library.impl(_operator, functools.partial(_run, _operator), 'PrivateUse1')
getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.bfloat16, torch.float16]
torch.autograd.set_multithreading_enabled(False)

# MMEngine takes indices only from the devices that it knows.
_get_instances = InstanceData.__getitem__
InstanceData.__getitem__ = lambda self, index: _get_instances(self, getattr(index, 'held', index))
