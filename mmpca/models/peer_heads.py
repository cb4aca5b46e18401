"""Heads without a basis, which ours is compared with."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import nn

from .layers import LevelFusion


@MODELS.register_module()
class MAEDecodeHead(BaseDecodeHead):
    """The decoder of the paper's "MAE" baseline (§3.3), for a ViT backbone.

    Self-attention blocks, then two fully connected layers that predict each token's pixels.

    Args:
        patch_size: The backbone's patch size.
        num_layers, num_heads: The number of blocks, and of attention heads in each.
        **kwargs: As in any MMSeg head. `channels` is the width between the last two layers.
    """

    def __init__(
        self, patch_size: int = 16, num_layers: int = 4, num_heads: int = 12, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.patch_size = patch_size
        width = self.in_channels
        options: dict[str, Any] = dict(activation='gelu', batch_first=True, norm_first=True)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, num_heads, 4 * width, dropout=0, **options)
                for _ in range(num_layers)
            ),
            nn.LayerNorm(width),
            nn.Linear(width, self.channels),
            nn.GELU(),
        )
        self.conv_seg = nn.Conv2d(self.channels, self.out_channels * patch_size**2, 1)

    def forward(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        features = self._transform_inputs(inputs)
        tokens = self.layers(features.flatten(2).transpose(1, 2))
        hidden = tokens.transpose(1, 2).unflatten(2, features.shape[2:])
        return F.pixel_shuffle(self.cls_seg(hidden), self.patch_size)


@MODELS.register_module()
class FusedBilinearHead(BaseDecodeHead):
    """Fuses feature maps like `PCADecodeHead`, but predicts coarse logits that MMSeg upsamples.

    Args:
        feature_stride: The stride of each input map.
        cell_size: The stride of the logits.
        **kwargs: As in any MMSeg head.
    """

    def __init__(self, feature_stride: Sequence[int], cell_size: int = 8, **kwargs: Any) -> None:
        super().__init__(input_transform='multiple_select', **kwargs)
        self.feature_stride = feature_stride
        self.cell_size = cell_size
        self.fusion = LevelFusion(self.in_channels, self.channels, self.norm_cfg)

    def forward(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        levels = self._transform_inputs(inputs)
        rows, columns = (n * self.feature_stride[0] // self.cell_size for n in levels[0].shape[2:])
        grid = (rows, columns)
        return self.cls_seg(self.fusion(levels, self.feature_stride, self.cell_size, grid))
