"""Weighted ridge regression from running sums."""

from typing import NamedTuple

import torch
import torch.nn.functional as F

# Penalties as shares of the largest sum of squares: the least that is used, and the least with
# which float32 can solve the system, at half the cost.
LEAST_PENALTY, ENOUGH_FOR_FLOAT32 = 1e-6, 1e-3
GRAM_BLOCK = 256


class RidgeSums(NamedTuple):
    """XᵀWX and XᵀWY, where X has a last column of ones for the bias. They add up in float64."""

    gram: torch.Tensor
    cross: torch.Tensor

    @classmethod
    def of(cls, inputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> 'RidgeSums':
        """For rows (n, C), their targets (n, T) and their weights (n,)."""
        used, roots = weights > 0, weights[weights > 0, None].sqrt()
        rows = F.pad(inputs[used].float(), (0, 1), value=1).mul_(roots)
        return cls(_gram(rows).cpu(), (rows.T @ (targets[used] * roots)).cpu())

    def plus(self, other: 'RidgeSums') -> 'RidgeSums':
        return RidgeSums(*(a.double() + b for a, b in zip(self, other, strict=True)))

    @property
    def variance(self) -> float:
        """The mean over the inputs, which puts a penalty on their scale."""
        count = self.gram[-1, -1]
        return float((self.gram.diagonal() / count - (self.gram[-1] / count) ** 2)[:-1].mean())

    def solve(
        self, penalty: float, without: 'RidgeSums | None' = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight (T, C) and the bias (T,), in float32. The bias has no penalty.

        `without` is a part of these sums, whose rows are left out.
        """
        largest = float(self.gram.diagonal().max())
        dtype = torch.float32 if penalty > ENOUGH_FOR_FLOAT32 * largest else torch.float64
        system, cross = (each.to(dtype, copy=True) for each in self)
        if without:
            system, cross = system.sub_(without.gram), cross.sub_(without.cross)
        system.diagonal()[:-1] += max(penalty, LEAST_PENALTY * largest)
        solution = torch.cholesky_solve(cross, torch.linalg.cholesky(system)).float()
        return solution[:-1].T.contiguous(), solution[-1]


def _gram(rows: torch.Tensor) -> torch.Tensor:
    """`rows.T @ rows`, from its upper half. NumPy does that too, but with threads of its own."""
    gram = rows.new_empty(rows.shape[1], rows.shape[1])
    for start in range(0, len(gram), GRAM_BLOCK):
        part = slice(start, start + GRAM_BLOCK)
        block = rows[:, part].T @ rows[:, start:]
        gram[part, start:], gram[start:, part] = block, block.T
    return gram
