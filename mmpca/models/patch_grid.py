"""Lining a feature map up with the grid of patches, whatever its stride."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ..shape.patches import ceil_div
from ..utils.errors import InputError

USUAL_STRIDES = (1, 2, 4, 8, 16, 32, 64, 128)
VIT_STRIDE = 14  # of DINOv2, CLIP and their kin


def infer_stride(
    image_size: tuple[int, ...], feature_size: tuple[int, ...], likely: int = 0
) -> int:
    """The stride that turns an image of this size into such features: `likely`, if that fits."""

    def fitting(strides: Sequence[int]) -> list[int]:
        # Backbones mostly round sizes up; some necks, and patch embeddings with no padding, down.
        return [
            stride
            for rounding in (math.ceil, math.floor)
            for stride in strides
            if [rounding(side / stride) for side in image_size] == list(feature_size)
        ]

    for strides in ([likely] if likely else [], USUAL_STRIDES, [VIT_STRIDE]):
        if found := fitting(strides):
            return found[0]
    # Neighbouring strides often fit alike, and the wrong one would shift every mask.
    if len(found := sorted(set(fitting(range(1, USUAL_STRIDES[-1]))))) == 1:
        return found[0]
    raise InputError(
        f'{"More than one" if found else "No"} stride turns an image of {tuple(image_size)} into '
        f'features of {tuple(feature_size)}: set feature_stride on PCADecodeHead.'
    )


def to_patch_grid(
    features: torch.Tensor, stride: int, patch_size: int, grid: tuple[int, int]
) -> torch.Tensor:
    """Resample (N, C, ·, ·) features to one vector for each patch, (N, C, h, w).

    Both grids start at the image's top left corner. Nothing is stretched to fit: features that
    fall short repeat their last row or column, and those that overhang are cropped.
    """
    if stride != patch_size:
        features = _cover(features, *(ceil_div(cells * patch_size, stride) for cells in grid))
        if patch_size % stride == 0:
            features = F.avg_pool2d(features, patch_size // stride)
        else:
            if stride % patch_size:  # one spare cell, because `interpolate` rounds its size down
                features = _extend(features, 1, 1)
            features = F.interpolate(
                features,
                scale_factor=stride / patch_size,
                mode='bilinear',
                recompute_scale_factor=False,
            )
    return _cover(features, *grid)


def plain_size(size: Sequence[Any]) -> tuple[int, int]:
    """The last two sides as numbers, where a tracer gives tensors. An exporter's symbols stay."""
    height, width = (side if isinstance(side, torch.SymInt) else int(side) for side in size[-2:])
    return height, width  # type: ignore[return-value]


def _cover(features: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    height, width = plain_size(features.shape)
    below, right = torch.sym_max(rows - height, 0), torch.sym_max(columns - width, 0)
    if not (_is_zero(below) and _is_zero(right)):
        features = _extend(features, below, right)
    return features.narrow(2, 0, rows).narrow(3, 0, columns)


def _is_zero(cells: int | torch.SymInt) -> bool:
    """For an exporter's symbol: at every image size. An idle padding would split int8 layers."""
    if not isinstance(cells, torch.SymInt):
        return not cells
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(cells == 0)


def _extend(features: torch.Tensor, below: Any, right: Any) -> torch.Tensor:
    """Repeat the last row and column. PyTorch 2.1 has no CUDA kernel for that in bfloat16."""
    exact = features.float() if features.dtype == torch.bfloat16 else features
    return F.pad(exact, (0, right, 0, below), mode='replicate').to(features.dtype)
