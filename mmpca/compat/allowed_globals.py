"""What ordinary checkpoints hold besides tensors. Nothing here can be made to run other code."""

import argparse
import pickle
from collections import OrderedDict
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer
from mmengine.optim.scheduler import OneCycleParamScheduler

METHODS = {
    HistoryBuffer: ('min', 'max', 'mean', 'current'),
    OneCycleParamScheduler: ('_annealing_cos', '_annealing_linear'),
}


def restricted_getattr(owner: object, name: str) -> Any:
    """What a checkpoint gets for `getattr`. The real one would lead it to any function at all."""
    if any(owner is kind and name in names for kind, names in METHODS.items()):
        return getattr(owner, name)
    raise pickle.UnpicklingError(f'getattr of {name!r} is not allowed')


def empty_bytes(*arguments: Any) -> bytes:
    """The contents of an empty array. The real `bytes` would allocate any size that is asked."""
    if arguments:
        raise pickle.UnpicklingError('bytes with arguments is not allowed')
    return b''


class PickledConfigDict:
    """Older releases pickle a `ConfigDict` item by item, which PyTorch allows for plain dicts."""

    def __new__(cls, *content: Any) -> Any:
        is_whole = len(content) == 1 and isinstance(content[0], dict)
        return ConfigDict(content[0]) if is_whole else OrderedDict()


def allowed_globals() -> dict[str, Any]:
    """By their pickled names."""
    allowed: dict[str, Any] = {
        'builtins.bytes': empty_bytes,
        'builtins.getattr': restricted_getattr,
        'mmcv.utils.config.ConfigDict': PickledConfigDict,
        'mmengine.config.config.ConfigDict': PickledConfigDict,
    }
    dtypes = [type(np.dtype(code)) for code in '?bBhHiIlLqQefdFDUS']
    for kind in (*METHODS, argparse.Namespace, np.ndarray, np.dtype, *dtypes):
        allowed[f'{kind.__module__}.{kind.__qualname__}'] = kind
    for instance in (np.zeros(0), np.float64(0)):
        rebuild: Any = instance.__reduce__()[0]
        for package in ('core', '_core'):  # NumPy 1 and NumPy 2
            allowed[f'numpy.{package}.multiarray.{rebuild.__name__}'] = rebuild
    for module in ('pathlib', 'pathlib._local'):  # a pure path cannot touch the disk
        allowed |= {f'{module}.PosixPath': PurePosixPath, f'{module}.WindowsPath': PureWindowsPath}
    return allowed
