"""PCA bases for binary masks. Everything here takes arrays or tensors, and needs no OpenMMLab.

Array shapes use these letters: N masks of H×W pixels, cut into h×w patches of P×P = D pixels;
Q components; K classes.
"""

from .alignment import align_shape, perturb_shape
from .basis import ShapeBasis
from .fitting import fit_basis
from .general import general_basis
from .online_pca import OnlinePCA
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
