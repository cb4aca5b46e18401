"""Starting sooner. This is for a process that runs one command, and never for a library call."""

import atexit
import gc
import importlib
import sys

# MMSeg imports each of these libraries if it is installed, for the classes whose names follow.
OPTIONAL = {'mmdet': 'mmdet', 'timm': 'TIMMBackbone'}
ALLOCATIONS_PER_COLLECTION = 200_000


def collect_less_garbage() -> None:
    """Importing PyTorch and OpenMMLab makes a million objects that live to the end.

    Searching them for cycles, again and again and once more at exit, takes a quarter of the start.
    """
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)


def import_mmseg_for(settings: object) -> None:
    """Load MMSeg's models without the libraries that `settings`, a config's, do not need.

    MMSeg's MaskFormer heads, or its own timm backbone, cannot be built afterwards.
    """
    if 'mmseg.models' in sys.modules:
        return
    text = str(settings)
    hidden = [
        name for name, sign in OPTIONAL.items() if sign not in text and name not in sys.modules
    ]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        importlib.import_module('mmseg.models')
    finally:
        for name in hidden:
            del sys.modules[name]
    gc.freeze()  # each MMEngine data set runs a full collection when it is built
