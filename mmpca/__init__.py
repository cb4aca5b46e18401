"""PCA-UNet for MMSegmentation and MMDetection.

Importing this package registers its parts with both libraries, but loads neither: each part is
imported when it is first used.
"""

import importlib
from typing import Any

from . import registration, stack  # noqa: F401
from .errors import InputError

__version__ = '0.2.0'
__all__ = ['InputError']


def __getattr__(name: str) -> Any:
    if name in ('noise', 'shape'):
        return importlib.import_module(f'.{name}', __name__)
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
