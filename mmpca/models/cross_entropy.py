"""Cross-entropy that never makes the host wait for the GPU."""

from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import nn


@MODELS.register_module()
class MeanCrossEntropy(nn.Module):
    """MMSeg's `CrossEntropyLoss(avg_non_ignore=True)`, which reads its pixel count on the host."""

    loss_name = 'loss_ce'

    def forward(
        self,
        logits: torch.Tensor,
        target: torch.Tensor,
        weight: torch.Tensor | None = None,
        ignore_index: int = 255,
        **unused: Any,
    ) -> torch.Tensor:
        return self.from_sums(self.sums(logits, target, weight, ignore_index))

    def sums(self, logits: torch.Tensor, target: Any, weight: Any, ignore_index: int) -> Any:
        """They add up over the parts of an image."""
        losses = F.cross_entropy(logits, target, reduction='none', ignore_index=ignore_index)
        total = losses.sum() if weight is None else (losses * weight).sum()
        return torch.stack([total, (target != ignore_index).sum()])

    def from_sums(self, sums: torch.Tensor) -> torch.Tensor:
        return sums[0] / sums[1].clamp(min=1)
