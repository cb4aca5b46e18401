"""Reading data. The registered classes load on first use, so that reading needs no MMSeg."""

import importlib
from typing import Any

_MODULES = {
    'CamVid11Dataset': 'public',
    'FlycatcherDataset': 'public',
    'JitterColour': 'transforms',
    'LoadMask': 'transforms',
    'MaskFolderDataset': 'folder',
    'RandomWindow': 'transforms',
    'ResizeLongSide': 'transforms',
    'SyntheticShapeDataset': 'synthetic',
    'VOCMaskDataset': 'public',
    'WeizmannHorseDataset': 'horse',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_MODULES[name]}'), name)
