"""Training on many classes without holding the logits of all classes and pixels.

The logits are decoded a few rows of patches at a time, reduced to the sums that the losses need,
and decoded again for the backward pass. That takes losses with `sums` and `from_sums`.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

# Logits at a time. Up to `DENSE_BANDS` times as many are simply kept.
CPU_FLOATS, GPU_FLOATS = 2**21, 2**25
DENSE_BANDS = 4


def losses_of(head: Any) -> list[Any]:
    losses = head.loss_decode
    return list(losses) if isinstance(losses, nn.ModuleList) else [losses]


def suits_chunks(head: Any, labels: torch.Tensor) -> bool:
    is_large = labels.numel() * head.num_classes > DENSE_BANDS * _floats(labels)
    has_sums = head.sampler is None and all(hasattr(loss, 'sums') for loss in losses_of(head))
    return (
        head.num_classes > 2
        and is_large
        and has_sums
        and head.decodes_by_patch
        and not head.dropout
    )


def chunked_losses(
    head: Any, inputs: Sequence[torch.Tensor], labels: torch.Tensor
) -> dict[str, Any]:
    """`labels` are (N, 1, H, W)."""

    def sums(features: torch.Tensor, truth: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits = head.decode(head.coefficients_of(features), truth.shape[2:])
        own = (loss.sums(logits, truth[:, 0], None, head.ignore_index) for loss in losses_of(head))
        return *own, count_right(logits, truth, head.ignore_index)

    side = head.basis.patch_size
    rows = max(1, _floats(labels) // (labels[:, :, :side].numel() * head.num_classes))
    features = head.features(inputs, tuple(labels.shape[2:]))
    bands = zip(features.split(rows, 2), labels.split(rows * side, 2), strict=True)
    parts = [
        checkpoint(sums, *band, use_reentrant=False, preserve_rng_state=False) for band in bands
    ]
    *totals, right = (torch.stack(each).sum(0) for each in zip(*parts, strict=True))
    results: dict[str, Any] = {}
    for loss, total in zip(losses_of(head), totals, strict=True):
        results[loss.loss_name] = results.get(loss.loss_name, 0) + loss.from_sums(total)
    return results | {'acc_seg': percent(right)}


@torch.no_grad()
def count_right(logits: torch.Tensor, labels: torch.Tensor, ignore_index: int) -> torch.Tensor:
    """How many pixels have their label as the best class, and how many have a label."""
    counted = labels != ignore_index
    right = logits.gather(1, labels * counted) == logits.amax(1, keepdim=True)
    return torch.stack([(right & counted).sum(), counted.sum()])


def percent(counts: torch.Tensor) -> torch.Tensor:
    return 100 * counts[0] / counts[1].clamp(min=1)


def _floats(labels: torch.Tensor) -> int:
    return CPU_FLOATS if labels.is_cpu else GPU_FLOATS
