"""Segmentors, heads, backbones and losses. Importing this package registers them."""

from . import backbones, cross_entropy, gated_head, peer_heads, refined_head, timm_backbone  # noqa: F401
from .iou_loss import IoULoss
from .object_head import PCAObjectHead
from .pca_head import PCADecodeHead
from .segmentor import PCASegmentor

__all__ = ['IoULoss', 'PCADecodeHead', 'PCAObjectHead', 'PCASegmentor']
