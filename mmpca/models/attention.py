"""The attention layer of PCA-UNet-ATT."""

import torch
from torch import nn

from ..utils.errors import InputError

HEADS = 4


class ResidualSelfAttention(nn.Module):
    """Self-attention among the cells of an (N, C, h, w) map, added to that map."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        if channels % HEADS:
            raise InputError(f'attention needs in_channels to divide by {HEADS}, not {channels}.')
        self.attention = nn.MultiheadAttention(channels, HEADS, batch_first=True)
        # Starting as the identity leaves the pretrained features intact.
        nn.init.zeros_(self.attention.out_proj.weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        cells = features.flatten(2).transpose(1, 2)
        attended, _ = self.attention(cells, cells, cells, need_weights=False)
        return features + attended.transpose(1, 2).reshape(features.shape)
