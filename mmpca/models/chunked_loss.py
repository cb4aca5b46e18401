"""What the head calls for its losses."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from .sampled_logits import sampled_logits, sampling_stride


def losses_of(head: Any) -> list[Any]:
    losses = head.loss_decode
    return list(losses) if isinstance(losses, nn.ModuleList) else [losses]


def _stride(head: Any, labels: torch.Tensor) -> int:
    return sampling_stride(head.num_classes, labels.numel(), head.basis.patch_size, losses_of(head))


def suits_chunks(head: Any, labels: torch.Tensor) -> bool:
    return _stride(head, labels) > 1 and head.decodes_by_patch and not head.dropout


def chunked_losses(head: Any, inputs: Sequence[torch.Tensor], labels: torch.Tensor) -> Any:
    features = head.features(inputs, tuple(labels.shape[2:]))
    parts = head.conv_seg, head.basis, head.alpha, _stride(head, labels)
    return head._losses(*sampled_logits(features, labels, *parts))


@torch.no_grad()
def count_right(logits: torch.Tensor, labels: torch.Tensor, ignore_index: int) -> torch.Tensor:
    """How many pixels have their label as the best class, and how many have a label."""
    counted = labels != ignore_index
    right = logits.gather(1, labels * counted) == logits.amax(1, keepdim=True)
    return torch.stack([(right & counted).sum(), counted.sum()])


def percent(counts: torch.Tensor) -> torch.Tensor:
    return 100 * counts[0] / counts[1].clamp(min=1)
