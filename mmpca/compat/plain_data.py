"""MMEngine's checkpoints as plain data, which `torch.load` opens with nothing else imported."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer

# Whatever else a checkpoint holds is from a hook, which expects to get the same types back.
RUNNER_PARTS = ('meta', 'message_hub', 'optimizer', 'param_schedulers')


def make_plain(checkpoint: dict[str, Any]) -> None:
    for part in RUNNER_PARTS:
        if part in checkpoint:
            checkpoint[part] = _plain(checkpoint[part])


def restore_histories(checkpoint: dict[str, Any]) -> None:
    """Undo `make_plain` for the logged scalars, which `Runner.resume` would otherwise drop."""
    scalars = (checkpoint.get('message_hub') or {}).get('log_scalars', {})
    for name, history in scalars.items():
        if isinstance(history, dict):
            scalars[name] = HistoryBuffer(history['values'].tolist(), history['counts'].tolist())


def _plain(value: Any) -> Any:
    if isinstance(value, HistoryBuffer):
        return dict(zip(('values', 'counts'), map(torch.tensor, value.data), strict=True))
    if isinstance(value, Mapping):
        # A scheduler gets its functions, such as OneCycleLR's annealing, from its config again.
        return {_plain(key): _plain(item) for key, item in value.items() if not callable(item)}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, PurePath) else value
