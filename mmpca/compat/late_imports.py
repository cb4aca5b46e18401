"""Three classes of `mmseg.models` are imported at their first use, and not with the package.

They would import MMDet, timm and scikit-learn, which takes a quarter of a command's start.
"""

import functools
import importlib
import sys
from types import ModuleType

import wrapt

PACKAGE = 'mmseg.models'
HOMES = {
    'Mask2FormerHead': f'{PACKAGE}.decode_heads.mask2former_head',
    'MaskFormerHead': f'{PACKAGE}.decode_heads.maskformer_head',
    'TIMMBackbone': f'{PACKAGE}.backbones.timm_backbone',
}


def _late_attribute(package: str, name: str) -> object:
    if HOMES.get(name, '').startswith(package):
        return getattr(importlib.import_module(HOMES[name]), name)
    raise AttributeError(f'module {package!r} has no attribute {name!r}')


def _add_placeholders(first_part: ModuleType) -> None:
    """No earlier, or a program that imports such a module by its name would get the empty one."""
    for name, home in HOMES.items():
        sys.modules[home] = ModuleType(home)
        setattr(sys.modules[home], name, None)


def _remove_placeholders(models: ModuleType) -> None:
    for name, home in HOMES.items():
        del sys.modules[home]
        for package in models, sys.modules[home.rpartition('.')[0]]:
            del vars(package)[name]
            vars(package)['__getattr__'] = functools.partial(_late_attribute, package.__name__)


if PACKAGE not in sys.modules:
    wrapt.register_post_import_hook(_add_placeholders, f'{PACKAGE}.assigners')
    wrapt.register_post_import_hook(_remove_placeholders, PACKAGE)
