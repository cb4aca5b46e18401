"""Heads, losses and backbones. Importing this package registers them."""

from . import (  # noqa: F401
    bilinear_head,
    channels,
    cross_entropy,
    gated_head,
    mae_head,
    parallel_backbones,
    refined_head,
    timm_backbone,
)
from .iou_loss import IoULoss
from .pca_head import PCADecodeHead

__all__ = ['IoULoss', 'PCADecodeHead']
