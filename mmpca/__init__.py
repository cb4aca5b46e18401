"""PCA-UNet for MMSegmentation and MMDetection.

Importing this package registers its parts with both libraries, but loads neither: each part is
imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import compat, registration  # noqa: F401
from .utils.errors import InputError

__version__ = '0.3.0'
__all__ = ['InputError', 'export', 'load', 'plan', 'read_data', 'test', 'train']
_HOMES = {
    'export': '.api.exporting',
    'load': '.engine.predictor',
    'plan': '.api.planning',
    'read_data': '.datasets.reading',
    'test': '.api.testing',
    'train': '.api.training',
}
_PACKAGES = ('noise', 'shape')

if TYPE_CHECKING:
    from .api.exporting import export
    from .api.planning import plan
    from .api.testing import test
    from .api.training import train
    from .datasets.reading import read_data
    from .engine.predictor import load


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name], __name__), name)
    if name in _PACKAGES:
        return importlib.import_module(f'.{name}', __name__)
    raise AttributeError(f'module {__name__!r} has no attribute {name!r}')


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES, '__version__']
