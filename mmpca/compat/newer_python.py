"""Python 3.14 has no `pkgutil.find_loader`, with which OpenMMLab looks for compiled operators."""

import importlib.util
import pkgutil
from typing import Any


def find_loader(name: str) -> Any:
    return getattr(importlib.util.find_spec(name), 'loader', None)


if not hasattr(pkgutil, 'find_loader'):
    vars(pkgutil)['find_loader'] = find_loader
