"""Heads, losses and backbones. Importing this package registers them."""

from . import bands, bilinear_head, cross_entropy, gated_head, mae_head, parallel_backbones  # noqa: F401
from .iou_loss import IoULoss
from .pca_head import PCADecodeHead

__all__ = ['IoULoss', 'PCADecodeHead']
