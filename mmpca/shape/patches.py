"""Cutting images into a grid of patches, and joining them again."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def to_patches(images: 'torch.Tensor', patch_size: int) -> 'torch.Tensor':
    """(..., H, W) to (..., h, w, D). Zeros fill the patches that overhang the bottom and right."""
    *lead, height, width = images.shape
    rows, columns = grid_size(images.shape, patch_size)
    padded = images.new_zeros(*lead, rows * patch_size, columns * patch_size)
    padded[..., :height, :width] = images
    blocks = padded.reshape(*lead, rows, patch_size, columns, patch_size).transpose(-3, -2)
    return blocks.reshape(*lead, rows, columns, patch_size * patch_size)


def from_patches(patches: 'torch.Tensor', patch_size: int) -> 'torch.Tensor':
    """(..., h, w, D) to (..., h·P, w·P)."""
    *lead, rows, columns, _ = patches.shape
    blocks = patches.reshape(*lead, rows, columns, patch_size, patch_size).transpose(-3, -2)
    return blocks.reshape(*lead, rows * patch_size, columns * patch_size)


def grid_size(size: tuple[int, ...], patch_size: int) -> tuple[int, int]:
    """The (h, w) of the patch grid that covers an image whose shape ends in (H, W)."""
    return ceil_div(size[-2], patch_size), ceil_div(size[-1], patch_size)


def ceil_div(length: int, step: int) -> int:
    """Divide and round up. It avoids floats and negative numbers, so it is exact in ONNX too."""
    return (length + step - 1) // step
