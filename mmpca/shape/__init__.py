"""PCA bases for binary masks. Everything here takes arrays or tensors, and needs no OpenMMLab.

Array shapes use these letters: N masks of H×W pixels, cut into h×w patches of P×P = D pixels;
Q components; K classes.
"""

import importlib
from typing import TYPE_CHECKING

from .alignment import align_shape, perturb_shape
from .overlap import boundary_iou, dice, iou

__all__ = [
    'OnlinePCA',
    'ShapeBasis',
    'align_shape',
    'boundary_iou',
    'dice',
    'fit_basis',
    'general_basis',
    'iou',
    'perturb_shape',
]
# These load PyTorch or SciPy, which predicting from an exported file does without.
_LOADED_ON_USE = dict(
    OnlinePCA='online_pca', ShapeBasis='basis', fit_basis='fitting', general_basis='general'
)

if TYPE_CHECKING:
    from .basis import ShapeBasis
    from .fitting import fit_basis
    from .general import general_basis
    from .online_pca import OnlinePCA


def __getattr__(name: str) -> object:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'.{_LOADED_ON_USE[name]}', __name__), name)


def __dir__() -> list[str]:
    return __all__
