"""The patches that OpenMMLab needs on today's PyTorch. docs/patches.md gives the reason for each.

Each module here patches when it is imported, and is imported right after the library module that
it changes. So a program that never uses OpenMMLab never loads it.
"""

import functools
import importlib

import wrapt

PATCHES = {
    'mmcv': ['ops'],
    'mmengine.runner': ['checkpoints', 'older_torch'],
    'mmseg': ['late_imports', 'mmseg_faults'],
    'mmseg.models': ['own_heads', 'vit_weights'],
}


def _apply(names: list[str], library: object) -> None:
    for name in names:
        importlib.import_module(f'.{name}', __name__)


for _library, _names in PATCHES.items():
    wrapt.register_post_import_hook(functools.partial(_apply, _names), _library)
