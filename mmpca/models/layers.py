"""The optional layers of the head: a fusion of several feature maps, and attention."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from torch import nn

from ..utils.errors import InputError
from .patch_grid import to_patch_grid

ATTENTION_HEADS = 4


class LevelFusion(nn.Module):
    """Projects each map to `channels`, sums them on the grid, and mixes neighbouring cells.

    The first map, which should be the finest, is read at 2×2 places in each patch: where an edge
    lies inside a patch is what the coefficients have to say, and pooling would blur it.
    """

    def __init__(self, in_channels: Sequence[int], channels: int, norm_cfg: dict | None) -> None:
        super().__init__()
        linear: dict[str, Any] = dict(norm_cfg=norm_cfg, act_cfg=None)
        self.finest = ConvModule(in_channels[0], channels, 2, stride=2, **linear)
        self.others = nn.ModuleList(
            ConvModule(count, channels, 1, **linear) for count in in_channels[1:]
        )
        self.mix = ConvModule(channels, channels, 3, padding=1, norm_cfg=norm_cfg)

    def forward(
        self,
        levels: Sequence[torch.Tensor],
        strides: Sequence[int],
        patch_size: int,
        grid: tuple[int, int],
    ) -> torch.Tensor:
        # Twice the stride is half the patch, and stays a whole number.
        quarters = to_patch_grid(levels[0], 2 * strides[0], patch_size, (2 * grid[0], 2 * grid[1]))
        total = self.finest(quarters)
        for project, level, stride in zip(self.others, levels[1:], strides[1:], strict=True):
            total = total + to_patch_grid(project(level), stride, patch_size, grid)
        return self.mix(total.relu())


class ResidualSelfAttention(nn.Module):
    """Self-attention among the cells of an (N, C, h, w) map, added to that map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        if channels % ATTENTION_HEADS:
            raise InputError(
                f'attention needs in_channels to divide by {ATTENTION_HEADS}, not {channels}.'
            )
        self.attention = nn.MultiheadAttention(channels, ATTENTION_HEADS, batch_first=True)
        # Starting as the identity leaves the pretrained features intact.
        nn.init.zeros_(self.attention.out_proj.weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        cells = features.flatten(2).transpose(1, 2)
        attended, _ = self.attention(cells, cells, cells, need_weights=False)
        return features + attended.transpose(1, 2).reshape(features.shape)
