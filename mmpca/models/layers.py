"""The optional layers of the head: a fusion of several feature maps, and attention."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from torch import nn

from ..utils.errors import InputError
from .patch_grid import plain_size, to_patch_grid

ATTENTION_HEADS = 4


class LevelFusion(nn.Module):
    """Projects each map to `channels`, sums them on the grid, and mixes neighbouring cells.

    The first map, which should be the finest, is read at 2×2 places in each patch: where an edge
    lies inside a patch is what the coefficients have to say, and pooling would blur it.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: int,
        norm_cfg: dict | None,
        top_down_channels: int | None = None,
    ) -> None:
        super().__init__()
        linear: dict[str, Any] = dict(norm_cfg=norm_cfg, act_cfg=None)
        self.finest = ConvModule(in_channels[0], channels, 2, stride=2, **linear)
        self.direct = min(2, len(in_channels)) if top_down_channels else len(in_channels)
        self.others = nn.ModuleList(
            ConvModule(count, channels, 1, **linear) for count in in_channels[1 : self.direct]
        )
        self.mix = ConvModule(channels, channels, 3, padding=1, norm_cfg=norm_cfg)
        self.top_down = None
        if top_down_channels and (coarse := in_channels[self.direct :]):
            self.top_down = TopDown(coarse, top_down_channels, channels, norm_cfg)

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
        for project, level, stride in zip(self.others, levels[1:], strides[1:], strict=False):
            total = total + to_patch_grid(project(level), stride, patch_size, grid)
        if self.top_down is not None:
            context = self.top_down(levels[self.direct :], strides[self.direct :])
            total = total + to_patch_grid(context, strides[self.direct], patch_size, grid)
        return self.mix(total.relu())


class TopDown(nn.Module):
    """Merges maps from the coarsest to the finest, with a 3×3 convolution at each.

    Coarse maps have few cells, so width and depth cost least there.
    """

    def __init__(
        self, in_channels: Sequence[int], channels: int, out_channels: int, norm_cfg: dict | None
    ) -> None:
        super().__init__()
        linear: dict[str, Any] = dict(norm_cfg=norm_cfg, act_cfg=None)
        widths = [out_channels] + [channels] * (len(in_channels) - 1)
        self.projections = nn.ModuleList(ConvModule(n, channels, 1, **linear) for n in in_channels)
        self.mixes = nn.ModuleList(ConvModule(channels, n, 3, padding=1, **linear) for n in widths)

    def forward(self, levels: Sequence[torch.Tensor], strides: Sequence[int]) -> torch.Tensor:
        merged = self.mixes[-1](self.projections[-1](levels[-1]).relu())
        for n in reversed(range(len(levels) - 1)):
            own = self.projections[n](levels[n])
            coarser = to_patch_grid(merged, strides[n + 1], strides[n], plain_size(own.shape))
            merged = self.mixes[n]((own + coarser).relu())
        return merged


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
