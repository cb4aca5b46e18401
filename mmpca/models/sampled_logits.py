"""A cheaper training step for many classes: the loss sees a regular sample of the pixels.

Neighbouring pixels teach nearly the same, and the decoder is linear, so every second or fourth row
and column of the basis decodes just those pixels. The sample moves at each step.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn

from ..shape.basis import THRESHOLD, ShapeBasis
from ..utils.precision import full_precision

# So many logits in a batch are cheap enough to decode whole, and so many for each pixel.
FEW_LOGITS, LOGITS_PER_PIXEL = 2**20, 6
# The losses that take no notice of a pixel's neighbours.
PIXELWISE_LOSSES = ('IoULoss', 'MeanCrossEntropy')


def sampling_stride(
    num_classes: int, pixels: int, patch_size: int, losses: Sequence[nn.Module]
) -> int:
    """1 takes every pixel. A patch keeps at least 2×2 of them."""
    stride = 1
    if num_classes * pixels > FEW_LOGITS and all(
        type(loss).__name__ in PIXELWISE_LOSSES for loss in losses
    ):
        while num_classes > LOGITS_PER_PIXEL * stride**2 and patch_size % (4 * stride) == 0:
            stride *= 2
    return stride


def sampled_logits(
    features: torch.Tensor,
    labels: torch.Tensor,
    layer: nn.Conv2d,
    basis: ShapeBasis,
    alpha: float,
    stride: int,
) -> tuple[torch.Tensor, torch.Tensor]:
    """The logits (N, K, ·, ·) and the labels (N, 1, ·, ·) of one pixel in each `stride`×`stride`.

    `layer` turns the patches' `features` into each class's coefficients.
    """
    top, left = torch.randint(stride, (2,)).tolist()
    labels = labels[..., top::stride, left::stride]
    components, mean = (
        each.unflatten(-1, (basis.patch_size, -1))[..., top::stride, left::stride].flatten(-2)
        for each in (basis.components, basis.mean)
    )
    assert layer.bias is not None
    with full_precision(features.device):
        # The layer and the basis make one convolution, so no coefficient is ever held.
        weight = components.T @ layer.weight.reshape(-1, len(components), layer.in_channels)
        bias = layer.bias.view(-1, len(components)) @ components + mean - THRESHOLD
        patches = F.conv2d(
            features.to(weight.dtype).contiguous(),
            alpha * weight.flatten(0, 1)[..., None, None],
            alpha * bias.flatten(),
        )
    logits = F.pixel_shuffle(patches, basis.patch_size // stride)
    return logits[..., : labels.shape[2], : labels.shape[3]], labels
