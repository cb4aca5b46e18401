"""PCA of binary patches that are too large for a covariance matrix.

Each row of a binary patch is the cumulative sum of a few steps of +1 and −1, where it crosses the
outline. Storing only those steps turns every product with the data into a sparse product, with
about a hundredth of the work and memory.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from .online_pca import fix_signs

# Subspace iteration stops when no wanted variance grows by more than this share of itself.
TOLERANCE = 1e-3
MAX_ITERATIONS = 50
# In float32, a variance below this share of the first is rounding error.
NOISE_FLOOR = 1e-6
# Rows in a stored block, at least: each block costs a pass over all the directions.
BLOCK_ROWS = 4096


class OutlinePCA:
    """Like `OnlinePCA`, for boolean patches. Its memory grows with the length of their outlines."""

    def __init__(self, patch_size: int) -> None:
        self.patch_size, self.dim = patch_size, patch_size**2
        self.count = 0
        self._sums = np.zeros(self.dim)
        self._blocks: list[scipy.sparse.csr_matrix] = []

    @property
    def mean(self) -> np.ndarray:
        return self._sums / self.count

    @property
    def total_variance(self) -> float:
        return float(self.mean @ (1 - self.mean)) * self.count / (self.count - 1)

    @property
    def stored_bytes(self) -> int:
        return sum(b.data.nbytes + b.indices.nbytes + b.indptr.nbytes for b in self._blocks)

    @staticmethod
    def working_bytes(dim: int, count: int) -> int:
        """What `principal_components(count)` needs while it runs."""
        return 8 * 4 * dim * _subspace_size(dim, count)

    def update(self, rows: np.ndarray) -> 'OutlinePCA':
        """Add an (n, dim) batch of booleans."""
        lines = np.ascontiguousarray(rows).view(np.int8).reshape(-1, self.patch_size)
        steps = lines.copy()
        steps[:, 1:] -= lines[:, :-1]
        places = np.flatnonzero(steps.view(bool))
        starts = np.searchsorted(places, self.dim * np.arange(len(rows) + 1))
        block = scipy.sparse.csr_matrix(
            (steps.ravel()[places], places % self.dim, starts), (len(rows), self.dim)
        )
        self._sums += self._run_forward(np.bincount(block.indices, block.data, self.dim))
        self.count += len(rows)
        if self._blocks and self._blocks[-1].shape[0] < BLOCK_ROWS:
            block = scipy.sparse.vstack([self._blocks.pop(), block], 'csr')
        self._blocks.append(block)
        return self

    def principal_components(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The `count` largest variances, in falling order, and their unit directions as rows."""
        shape = (self.dim, _subspace_size(self.dim, count))
        # Smooth directions are a far better start than white noise.
        image = self._run_forward(np.random.default_rng(0).standard_normal(shape, np.float32))
        variances = np.zeros(count)
        for _ in range(MAX_ITERATIONS):
            subspace = scipy.linalg.qr(image, mode='economic', check_finite=False)[0]
            image = self._covariance_times(subspace)
            values, rotation = np.linalg.eigh((subspace.T @ image).astype(np.float64))
            earlier, variances = variances, values[::-1][:count]
            floor = NOISE_FLOOR * max(variances[0], 1)
            if np.all(variances - earlier <= TOLERANCE * variances + floor):
                break
        # `image` is one more step along than `subspace`, at no further cost.
        leading = image @ rotation[:, ::-1][:, :count].astype(np.float32)
        directions = scipy.linalg.qr(leading, mode='economic', check_finite=False)[0]
        return np.where(variances > floor, variances, 0), fix_signs(directions.T)

    def _covariance_times(self, vectors: np.ndarray) -> np.ndarray:
        """(dim, k) to (dim, k)."""
        lines = vectors.reshape(self.patch_size, self.patch_size, -1)
        # A step acts on every pixel from its own to the end of the line.
        tails = np.ascontiguousarray(lines[:, ::-1].cumsum(1)[:, ::-1]).reshape(self.dim, -1)
        at_mean = self.mean.astype(np.float32) @ vectors
        total = np.zeros_like(tails)
        for block in self._blocks:
            steps = block.astype(np.float32)
            total += steps.T @ (steps @ tails - at_mean)
        return self._run_forward(total) / (self.count - 1)

    def _run_forward(self, steps: np.ndarray) -> np.ndarray:
        """Running sums along each line of the patch, for (dim,) or (dim, k)."""
        return steps.reshape(self.patch_size, self.patch_size, -1).cumsum(1).reshape(steps.shape)


def _subspace_size(dim: int, count: int) -> int:
    """Spare directions make the wanted ones converge in a few iterations."""
    return min(dim, count + max(32, count // 2))
