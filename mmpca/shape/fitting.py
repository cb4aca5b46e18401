"""Fitting a basis to masks in one pass (paper, Algorithm 1)."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import psutil
import torch

from ..utils.errors import InputError
from .alignment import perturb_shape
from .basis import ShapeBasis
from .masks import Array, as_binary
from .online_pca import OnlinePCA
from .outline_pca import OutlinePCA
from .patches import grid_size, to_patches

# Large enough that the matrix product dominates the time for a batch. Small enough that even a
# short fit fills a batch, so a long fit needs no more memory.
BATCH_PIXELS = 2**24
# A grid pays the fixed cost of a batch once for each cell, so it takes larger batches.
GRID_BATCH_FACTOR = 16
# Above either limit, OutlinePCA finds the same basis faster and in less memory.
MAX_COVARIANCE_PATCH, MAX_COVARIANCE_BYTES = 32, 2**30
# A direction with less of the total variance than this is rounding error.
NEGLIGIBLE_VARIANCE = 1e-12


def fit_basis(
    masks: Array | Iterable[Array],
    patch_size: int = 32,
    num_components: int = 64,
    perturbations: int = 10,
    shared: bool = True,
    seed: int = 0,
) -> ShapeBasis:
    """Fit a PCA basis to the patches of binary masks.

    Args:
        masks: An (H, W) or (N, H, W) array of booleans or of 0 and 1, or an iterable of such
            arrays. It is read once, so a generator will do. To follow the paper, pass the masks
            through `align_shape` first.
        patch_size: The side P of a patch, in pixels.
        num_components: How many components Q to keep.
        perturbations: Fit to this many randomly moved copies of each mask (see `perturb_shape`).
            With 0, fit to the masks as they are.
        shared: Fit one PCA to all patches; the masks may then differ in size. If false, fit a
            separate PCA for each position on the patch grid.
        seed: The seed of the perturbations.

    Returns:
        The basis, with its components sorted by decreasing variance.

    Example:
        >>> discs = [np.hypot(*np.mgrid[-32:32, -32:32]) < radius for radius in (12, 18, 24)]
        >>> fit_basis(discs, patch_size=8, num_components=10)
        ShapeBasis(10 components of 8-pixel patches)
    """
    check_basis_size(patch_size, num_components)
    if perturbations < 0:
        raise InputError(f'perturbations must be 0 or more, not {perturbations}.')
    if isinstance(masks, np.ndarray | torch.Tensor) and masks.ndim == 2:
        masks = [masks]
    expected = operator.length_hint(masks) * max(perturbations, 1)
    fit: _Fit | None = None
    for shape in _variants(masks, perturbations, np.random.default_rng(seed)):
        grid = () if shared else grid_size(shape.shape, patch_size)
        fit = fit or _Fit(grid, patch_size, num_components, expected)
        if grid != fit.grid:
            raise InputError('A grid basis needs masks of one size: pass them through align_shape.')
        fit.add(shape)
    if fit is None:
        raise InputError('There are no masks to fit a basis to.')
    return fit.solve()


def check_basis_size(patch_size: int, num_components: int) -> None:
    if patch_size < 1 or num_components < 1:
        raise InputError(
            f'patch_size and num_components must be positive, not {patch_size} and '
            f'{num_components}.'
        )
    if num_components > patch_size**2:
        raise InputError(
            f'num_components={num_components} is more than the {patch_size**2} pixels of a '
            f'{patch_size}×{patch_size} patch: lower it, or raise patch_size.'
        )


def _variants(
    masks: Iterable[Array], perturbations: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    for item in masks:
        binary = as_binary(item)
        for mask in binary.reshape(-1, *binary.shape[-2:]):
            if perturbations == 0:
                yield mask.copy()
            for _ in range(perturbations):
                yield perturb_shape(mask, rng)


class _Fit:
    """One PCA for each cell of `grid`, or a single one if `grid` is (). It picks the solver."""

    def __init__(
        self, grid: tuple[int, ...], patch_size: int, num_components: int, expected_shapes: int
    ) -> None:
        self.grid, self.patch_size, self.num_components = grid, patch_size, num_components
        self.expected_shapes, self.shapes = expected_shapes, 0
        cells, dim = math.prod(grid), patch_size**2
        covariances = cells * dim**2 * 8
        self.exact = patch_size <= MAX_COVARIANCE_PATCH and covariances <= MAX_COVARIANCE_BYTES
        self.batch_pixels = BATCH_PIXELS * (GRID_BATCH_FACTOR if self.exact and cells > 1 else 1)
        self.free_bytes = psutil.virtual_memory().available
        solver = covariances if self.exact else OutlinePCA.working_bytes(dim, num_components)
        # The result is copied twice on its way, and a batch three times.
        self.fixed_bytes = solver + 12 * cells * num_components * dim + 4 * self.batch_pixels
        self._require(self.fixed_bytes)
        self.models: list[Any] = [
            OnlinePCA(dim) if self.exact else OutlinePCA(patch_size) for _ in range(cells)
        ]
        self.pending: list[np.ndarray] = []
        self.pending_pixels = 0

    def add(self, shape: np.ndarray) -> None:
        patches = to_patches(torch.from_numpy(shape), self.patch_size).numpy()
        self.pending.append(patches.reshape(-1, len(self.models), self.patch_size**2))
        self.pending_pixels += patches.size
        self.shapes += 1
        if self.pending_pixels >= self.batch_pixels:
            self._flush()

    def solve(self) -> ShapeBasis:
        self._flush()
        wanted = self.num_components
        # n rows span at most n − 1 directions about their mean.
        available = self.models[0].count - 1
        if available >= wanted:
            solutions = [model.principal_components(wanted) for model in self.models]
            totals = np.array([[model.total_variance] for model in self.models])
            ratios = np.stack([variances for variances, _ in solutions]) / np.maximum(totals, 1e-30)
            # A grid's corners are often always empty, so use the cell with the most directions.
            available = int((ratios > NEGLIGIBLE_VARIANCE).sum(axis=1).max())
        if available < wanted:
            raise InputError(
                f'num_components={wanted} is more than the data has: its patches vary in at '
                f'most {available} directions. Lower it, or give more masks or perturbations.'
            )
        return ShapeBasis(
            np.stack([model.mean for model in self.models]).reshape(*self.grid, -1),
            np.stack([directions for _, directions in solutions]).reshape(*self.grid, wanted, -1),
            ratios.reshape(*self.grid, -1),
        )

    def _flush(self) -> None:
        if not self.pending:
            return
        batch, self.pending, self.pending_pixels = np.concatenate(self.pending), [], 0
        for index, model in enumerate(self.models):
            model.update(batch[:, index])
        if not self.exact:
            # The first batch shows what all the outlines will take.
            stored = sum(model.stored_bytes for model in self.models)
            self._require(self.fixed_bytes + stored * max(1, self.expected_shapes / self.shapes))

    def _require(self, needed: float) -> None:
        if needed > self.free_bytes:
            raise InputError(
                f'This fit needs {needed / 2**30:.1f} GiB of memory, and '
                f'{self.free_bytes / 2**30:.1f} GiB are free: use fewer components, smaller '
                'patches or fewer perturbations.'
            )
