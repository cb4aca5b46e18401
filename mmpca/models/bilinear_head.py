"""The fused head without its basis, to measure what the basis contributes."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS

from .fusion import LevelFusion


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
