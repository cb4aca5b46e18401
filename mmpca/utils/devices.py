"""The device on which to compute."""

import torch

from .errors import InputError


def default_device() -> str:
    """Never MPS, on which MMDet fails and channels-last batch norm has known faults."""
    return 'cuda' if torch.cuda.is_available() else 'cpu'


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, or with no name CUDA if there is one and else the CPU."""
    try:
        return torch.empty(0, device=name or default_device()).device
    except (AssertionError, ImportError, RuntimeError):
        raise InputError(f'PyTorch cannot use the device {str(name)!r} here: try cpu.') from None
