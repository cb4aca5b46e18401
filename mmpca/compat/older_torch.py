"""PyTorch before 2.6, which is what most environments with compiled mmcv have."""

import _compat_pickle
import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

TENSOR_GLOBALS = {
    '_codecs.encode',
    'builtins.bytearray',
    'builtins.complex',
    'builtins.set',
    'collections.Counter',
    'collections.OrderedDict',
    'torch.Size',
    'torch.device',
    'torch._utils._rebuild_parameter',
    'torch._utils._rebuild_tensor_v2',
    *(str(kind) for kind in vars(torch).values() if type(kind) is torch.dtype),
}


def restricted_load(path: Path, map_location: Any, allowed: Mapping[str, Any]) -> Any:
    """`torch.load` for tensors and `allowed` alone.

    In these releases `weights_only` takes no such list, and can be bypassed (CVE-2025-32434).
    """

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            full_name = f'{_compat_pickle.IMPORT_MAPPING.get(module, module)}.{name}'
            if full_name in allowed:
                return allowed[full_name]
            if full_name in TENSOR_GLOBALS:
                return super().find_class(module, name)
            raise pickle.UnpicklingError(f'GLOBAL {full_name} is not allowed')

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            # `torch.load` would hand such a file to TorchScript, past any unpickler.
            if any(name.lower().endswith('constants.pkl') for name in archive.namelist()):
                raise pickle.UnpicklingError('TorchScript is not allowed')
    unpickling = SimpleNamespace(
        __name__='restricted',
        Unpickler=Unpickler,
        load=lambda file, **options: Unpickler(file, **options).load(),
    )
    return torch.load(path, map_location, pickle_module=unpickling)


class UnfusedAdamW(torch.optim.AdamW):
    """Accepts the configs' `fused=True` where the CPU has no fused kernel yet."""

    def __init__(self, params: Any, fused: bool = False, **options: Any) -> None:
        super().__init__(params, **options)


if torch.__version__ < '2.4' and not torch.cuda.is_available():
    OPTIMIZERS.register_module('AdamW', force=True, module=UnfusedAdamW)
