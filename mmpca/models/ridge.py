"""Weighted ridge regression from running sums."""

from typing import NamedTuple

import torch
import torch.nn.functional as F


class RidgeSums(NamedTuple):
    """XᵀWX and XᵀWY in float64, where X has a last column of ones for the bias."""

    gram: torch.Tensor
    cross: torch.Tensor

    @classmethod
    def of(cls, inputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor) -> 'RidgeSums':
        """For rows (n, C), their targets (n, T) and their weights (n,)."""
        used, roots = weights > 0, weights[weights > 0, None].sqrt()
        rows = F.pad(inputs[used].float(), (0, 1), value=1) * roots
        return cls(
            (rows.T @ rows).cpu().double(), (rows.T @ (targets[used] * roots)).cpu().double()
        )

    def plus(self, other: 'RidgeSums', sign: int = 1) -> 'RidgeSums':
        return RidgeSums(
            *(ours.add(theirs, alpha=sign) for ours, theirs in zip(self, other, strict=True))
        )

    @property
    def variance(self) -> float:
        """The mean over the inputs, which puts a penalty on their scale."""
        count = self.gram[-1, -1]
        return float((self.gram.diagonal() / count - (self.gram[-1] / count) ** 2)[:-1].mean())

    def solve(self, penalty: float) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight (T, C) and the bias (T,), in float32. The bias has no penalty."""
        system = self.gram.clone()
        system.diagonal()[:-1] += max(penalty, 1e-6 * float(system.diagonal().max()))
        solution = torch.cholesky_solve(self.cross, torch.linalg.cholesky(system)).float()
        return solution[:-1].T.contiguous(), solution[-1]
