"""The head's default cross-entropy."""

import torch
import torch.nn.functional as F
from mmseg.models.losses import CrossEntropyLoss
from mmseg.registry import MODELS


@MODELS.register_module()
class MeanCrossEntropy(CrossEntropyLoss):
    """MMSeg's `CrossEntropyLoss`, as a mean over the pixels that are not ignored."""

    def __init__(self) -> None:
        super().__init__(avg_non_ignore=True)

    def forward(
        self,
        logits: torch.Tensor,
        target: torch.Tensor,
        weight: torch.Tensor | None = None,
        ignore_index: int = -100,
    ) -> torch.Tensor:
        if weight is not None or not logits.is_cpu:  # CUDA's own sum is not deterministic
            return super().forward(logits, target, weight, ignore_index=ignore_index)
        # With no map of each pixel's loss, it is a third quicker.
        total = F.cross_entropy(logits, target, ignore_index=ignore_index, reduction='sum')
        return self.loss_weight * total / (target != ignore_index).count_nonzero().clamp(min=1)
