"""The basis that ships with the package. `make general-basis` fits it again."""

from pathlib import Path

import numpy as np

from ..utils.errors import InputError
from .alignment import align_shape
from .basis import ShapeBasis
from .fitting import check_basis_size, fit_basis
from .masks import resize
from .online_pca import fix_signs
from .synthetic import random_shape

GENERAL_BASIS_FILE = Path(__file__).with_name('general_basis.safetensors')
GENERAL_COMPONENTS = 128


def fit_general_basis() -> ShapeBasis:
    """Fit 32-pixel patches of 1000 generated shapes."""
    rng = np.random.default_rng(0)
    shapes = (align_shape(random_shape((256, 256), rng)) for _ in range(1000))
    return fit_basis(shapes, num_components=GENERAL_COMPONENTS)


def general_basis(patch_size: int = 32, num_components: int = 64) -> ShapeBasis:
    """The basis that ships with the package. It was fitted to generated shapes, not to a dataset.

    Args:
        patch_size: The side of a patch. For any but 32, the components are resampled.
        num_components: How many to keep, up to 128.

    Returns:
        A basis that all patches share.

    Example:
        >>> general_basis(patch_size=16, num_components=16)
        ShapeBasis(16 components of 16-pixel patches)
    """
    check_basis_size(patch_size, num_components)
    if num_components > GENERAL_COMPONENTS:
        raise InputError(
            f'num_components={num_components} is more than the {GENERAL_COMPONENTS} of the general '
            'basis: lower it, add PCAFitHook to custom_hooks, or give a basis file.'
        )
    shipped = ShapeBasis.load(GENERAL_BASIS_FILE)
    rows = np.vstack([shipped.mean.numpy(), shipped.components[:num_components].numpy()])
    if patch_size != shipped.patch_size:
        pictures = rows.reshape(-1, shipped.patch_size, shipped.patch_size)
        rows = np.stack([resize(picture, (patch_size, patch_size)).ravel() for picture in pictures])
        # QR makes the resampled components orthonormal again, and keeps their order.
        rows[1:] = fix_signs(np.linalg.qr(rows[1:].T)[0].T)
    return ShapeBasis(rows[0], rows[1:], shipped.explained_variance_ratio[:num_components])
