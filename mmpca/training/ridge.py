"""Weighted ridge regression from running sums."""

from typing import NamedTuple

import torch
import torch.nn.functional as F

# Penalties as shares of the largest sum of squares: the least that is used, and the least with
# which float32 can solve the system, at half the cost.
LEAST_PENALTY, ENOUGH_FOR_FLOAT32 = 1e-6, 1e-3


class RidgeSums(NamedTuple):
    """XᵀWX and XᵀWY, where X has a last column of ones for the bias. They add up in float64."""

    gram: torch.Tensor
    cross: torch.Tensor

    @classmethod
    def of(cls, inputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> 'RidgeSums':
        """For rows (n, C), their targets (n, T) and their weights (n,)."""
        used, roots = weights > 0, weights[weights > 0, None].sqrt()
        rows = F.pad(inputs[used].float(), (0, 1), value=1).mul_(roots)
        # NumPy's product is quicker alone, but its threads then compete with PyTorch's.
        return cls((rows.T @ rows).cpu(), (rows.T @ (targets[used] * roots)).cpu())

    def plus(self, other: 'RidgeSums', sign: int = 1) -> 'RidgeSums':
        return RidgeSums(*(a.double().add(b, alpha=sign) for a, b in zip(self, other, strict=True)))

    @property
    def variance(self) -> float:
        """The mean over the inputs, which puts a penalty on their scale."""
        count = self.gram[-1, -1]
        return float((self.gram.diagonal() / count - (self.gram[-1] / count) ** 2)[:-1].mean())

    def solve(self, penalty: float) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight (T, C) and the bias (T,), in float32. The bias has no penalty."""
        largest = float(self.gram.diagonal().max())
        dtype = torch.float32 if penalty > ENOUGH_FOR_FLOAT32 * largest else torch.float64
        system = self.gram.to(dtype, copy=True)
        system.diagonal()[:-1] += max(penalty, LEAST_PENALTY * largest)
        solution = torch.cholesky_solve(self.cross.to(dtype), torch.linalg.cholesky(system)).float()
        return solution[:-1].T.contiguous(), solution[-1]
