"""The soft IoU loss (paper, Eq. 8)."""

import torch
from mmseg.registry import MODELS
from torch import nn

from ..utils.precision import full_precision


@MODELS.register_module()
class IoULoss(nn.Module):
    """1 − IoU between the predicted probabilities and the labels.

    With two classes it scores the foreground; with more, it averages over the classes that the
    labels hold. Where there is no foreground, IoU is 0 whatever is predicted, so the loss is the
    mean foreground probability instead.

    Args:
        per_image: Score each image and average, as the metric does. The paper pools the batch.
        loss_weight: Factor on the result.
        loss_name: Its key in the log; MMSeg trains on the keys that contain `loss`.
    """

    def __init__(
        self, per_image: bool = True, loss_weight: float = 1.0, loss_name: str = 'loss_iou'
    ) -> None:
        super().__init__()
        self.per_image = per_image
        self.loss_weight = loss_weight
        self.loss_name = loss_name

    def forward(
        self,
        logits: torch.Tensor,
        target: torch.Tensor,
        weight: torch.Tensor | None = None,
        ignore_index: int | None = 255,
        **unused: object,
    ) -> torch.Tensor:
        """Logits are (N, K, H, W), or (N, 1, H, W) for a sigmoid; the others are (N, H, W)."""
        # Sums over an image overflow float16 and stall in bfloat16.
        logits = logits.to(torch.promote_types(logits.dtype, torch.float32)).flatten(2)
        target = target.flatten(1).long()
        counted = torch.ones_like(target, dtype=torch.bool)
        if ignore_index is not None:
            counted = target != ignore_index
        target = target * counted
        pixel_weight = (
            counted.to(logits) if weight is None else counted * weight.flatten(1).to(logits)
        )

        is_binary = logits.shape[1] <= 2
        sums = (_foreground_sums if is_binary else _class_sums)(logits, target, pixel_weight)
        sums = torch.cat([sums, pixel_weight.sum(1, keepdim=True).expand_as(sums[:1])])
        overlap, predicted, labelled, pixels = sums if self.per_image else sums.sum(1, keepdim=True)
        union = predicted + labelled - overlap
        present = labelled > 0
        losses = (union - overlap) / torch.where(present, union, pixels).clamp(min=1e-6)
        scored = pixels > 0 if is_binary else present
        image_losses = (losses * scored).sum(1) / scored.sum(1).clamp(min=1)
        return self.loss_weight * image_losses.sum() / scored.any(1).sum().clamp(min=1)


def _foreground_sums(
    logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    """Overlap, predicted area and labelled area of class 1: (3, N, 1)."""
    first, *second = logits.unbind(1)  # its gradient is cheaper than that of indexing
    share, labelled = (second[0] - first if second else first).sigmoid(), weight * target
    areas = (share * labelled, share * weight, labelled)
    return torch.stack([area.sum(1, keepdim=True) for area in areas])


def _class_sums(logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """The same for every class, (3, N, K), without a one-hot copy of the labels."""
    probabilities = logits.softmax(1)
    hits = probabilities.gather(1, target[:, None])[:, 0] * weight
    with full_precision(logits.device):
        predicted = (probabilities @ weight[:, :, None])[:, :, 0]
    zeros = torch.zeros_like(predicted)
    return torch.stack(
        [zeros.scatter_add(1, target, hits), predicted, zeros.scatter_add(1, target, weight)]
    )
