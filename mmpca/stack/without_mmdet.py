"""Loading MMSeg without MMDet, which it otherwise imports for its two MaskFormer heads."""

import importlib
import sys


def import_mmseg_alone() -> None:
    """For a command that runs one config with no part of MMDet. It saves a second at start-up.

    Those two heads cannot be built afterwards, so a library call must never do this.
    """
    if 'mmdet' not in sys.modules:
        sys.modules['mmdet'] = None  # type: ignore[assignment]
        try:
            importlib.import_module('mmseg.models')
        finally:
            del sys.modules['mmdet']
