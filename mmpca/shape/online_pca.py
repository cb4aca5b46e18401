"""Exact PCA of a stream of rows (paper, §2.1)."""

import numpy as np
import scipy.linalg

from ..utils.errors import InputError
from .masks import Array, to_numpy

# float32 counts exactly up to here.
MAX_EXACT_COUNT = 2**24


class OnlinePCA:
    """Exact PCA of data that arrives in batches, in constant memory.

    The paper accumulates raw second moments. This class accumulates them about the mean, which
    gives the same covariance but loses no precision when the mean is large.

    Args:
        dim: The length of each row of data.

    Example:
        >>> pca = OnlinePCA(2).update(np.array([[0, 5], [2, 5]])).update(np.array([[4, 5]]))
        >>> pca.mean.tolist()
        [2.0, 5.0]
        >>> variances, directions = pca.principal_components(1)
        >>> variances.tolist(), directions.tolist()
        ([4.0], [[1.0, 0.0]])
    """

    def __init__(self, dim: int) -> None:
        self.dim = dim
        self.count = 0
        self.mean = np.zeros(dim)
        self._scatter = np.zeros((dim, dim))

    @property
    def covariance(self) -> np.ndarray:
        """The sample covariance, as `numpy.cov` gives it."""
        if self.count < 2:
            raise InputError(f'A covariance needs at least 2 rows, and there are {self.count}.')
        return self._scatter / (self.count - 1)

    @property
    def total_variance(self) -> float:
        return float(np.trace(self.covariance))

    def update(self, rows: Array) -> 'OnlinePCA':
        """Add a batch of data.

        Args:
            rows: (n, dim). Rows of only 0 and 1 are faster, and just as exact.

        Returns:
            This object.
        """
        batch = np.atleast_2d(to_numpy(rows))
        if batch.ndim != 2 or batch.shape[1] != self.dim:
            raise InputError(f'Rows must have shape (n, {self.dim}), not {batch.shape}.')
        if len(batch) == 0:
            return self
        binary = batch.astype(bool, copy=False)
        if len(batch) <= MAX_EXACT_COUNT and (binary is batch or np.array_equal(binary, batch)):
            mean, scatter = _binary_moments(binary)
        else:
            mean = batch.mean(axis=0, dtype=np.float64)
            if not np.isfinite(mean).all():
                raise InputError('Rows must be finite, but these hold NaN or infinity.')
            centred = batch - mean
            scatter = centred.T @ centred
        self._add(len(batch), mean, scatter)
        return self

    def merge(self, other: 'OnlinePCA') -> 'OnlinePCA':
        """Add all the data that another `OnlinePCA` has seen, such as another process's share.

        Args:
            other: One with the same `dim`.

        Returns:
            This object.
        """
        if other.dim != self.dim:
            raise InputError(f'Cannot merge rows of {other.dim} numbers into rows of {self.dim}.')
        if other.count:
            self._add(other.count, other.mean, other._scatter)
        return self

    def principal_components(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Solve for the leading components.

        Args:
            count: How many.

        Returns:
            Their variances (count,) in decreasing order, and their unit vectors (count, dim).
        """
        variances, directions = scipy.linalg.eigh(
            self.covariance, subset_by_index=(self.dim - count, self.dim - 1), overwrite_a=True
        )
        return np.maximum(variances[::-1], 0), fix_signs(directions.T[::-1])

    def _add(self, count: int, mean: np.ndarray, scatter: np.ndarray) -> None:
        total = self.count + count
        shift = mean - self.mean
        self._scatter += scatter
        self._scatter += np.outer(shift, shift * (self.count * count / total))
        self.mean = self.mean + shift * (count / total)
        self.count = total


def fix_signs(components: np.ndarray) -> np.ndarray:
    """Make the largest entry of each row positive."""
    size = np.abs(components)
    # Symmetric data gives ties, which rounding must not break: the first of them decides.
    first_largest = (size >= size.max(axis=1, keepdims=True) * (1 - 1e-6)).argmax(axis=1)
    return components * np.sign(np.take_along_axis(components, first_largest[:, None], axis=1))


def _binary_moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and scatter from integer counts. Empty and full rows are counted, not multiplied."""
    full = rows.all(axis=1)
    mixed = rows[rows.any(axis=1) & ~full].astype(np.float32)
    products = (mixed.T @ mixed).astype(np.float64)
    products += np.count_nonzero(full)
    sums = products.diagonal().copy()  # x·x = x
    mean = sums / len(rows)
    products -= np.outer(sums, mean)
    return mean, products
