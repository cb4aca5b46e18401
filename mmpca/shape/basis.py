"""The frozen basis that turns coefficients into masks, and its file."""

import math
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import nn

from ..utils.atomic import write_atomic
from ..utils.errors import InputError
from .masks import Array, as_binary, same_kind
from .patches import from_patches, grid_size, to_patches

FORMAT = 'mmpca-basis'
FORMAT_VERSION = 1
THRESHOLD = 0.5


class ShapeBasis(nn.Module):
    """A mean patch and orthonormal components, which turn masks into coefficients and back.

    Get one from `fit_basis`, `general_basis` or `ShapeBasis.load`. Its arrays are buffers, so
    training never changes them. Methods return arrays for arrays, and tensors for tensors.

    Args:
        mean: The mean patch, (P·P,).
        components: (Q, P·P).
        explained_variance_ratio: Each component's fraction of the variance, (Q,). A grid basis
            has a separate PCA for each patch, and all three arrays then start with (h, w).

    Example:
        >>> import numpy as np
        >>> from mmpca.shape import general_basis, iou
        >>> basis = general_basis(patch_size=32, num_components=64)
        >>> disc = np.hypot(*np.mgrid[-48:48, -64:64]) < 40
        >>> coefficients = basis.encode(disc)
        >>> coefficients.shape
        (64, 3, 4)
        >>> iou(basis.decode(coefficients) > 0.5, disc) > 0.98
        True
    """

    mean: torch.Tensor
    components: torch.Tensor
    explained_variance_ratio: torch.Tensor

    def __init__(
        self, mean: Array, components: Array, explained_variance_ratio: Array | None = None
    ) -> None:
        super().__init__()
        if explained_variance_ratio is None:
            explained_variance_ratio = torch.zeros(components.shape[:-1])
        if (
            mean.ndim not in (1, 3)
            or components.ndim != mean.ndim + 1
            or (*components.shape[:-2], components.shape[-1]) != tuple(mean.shape)
            or tuple(explained_variance_ratio.shape) != tuple(components.shape[:-1])
            or math.isqrt(mean.shape[-1]) ** 2 != mean.shape[-1]
        ):
            raise InputError(
                'A basis has a mean (P·P,), components (Q, P·P) and variance ratios (Q,), not '
                f'{tuple(mean.shape)}, {tuple(components.shape)} and '
                f'{tuple(explained_variance_ratio.shape)}.'
            )
        for name, array in [
            ('mean', mean),
            ('components', components),
            ('explained_variance_ratio', explained_variance_ratio),
        ]:
            tensor = torch.as_tensor(array).detach().to(torch.float32, copy=True).contiguous()
            if not tensor.isfinite().all():
                raise InputError(f'The {name} of a basis must be finite.')
            self.register_buffer(name, tensor)
        self.patch_size = math.isqrt(mean.shape[-1])
        self.num_components = components.shape[-2]
        self.shared = mean.ndim == 1

    def extra_repr(self) -> str:
        grid = '' if self.shared else ' on a {}×{} grid'.format(*self.mean.shape[:2])
        return f'{self.num_components} components of {self.patch_size}-pixel patches{grid}'

    def encode(self, masks: Array) -> Any:
        """Project each patch of the masks onto the components.

        Args:
            masks: (H, W) or (N, H, W), of booleans or of 0 and 1. They are padded with 0 at the
                bottom and right to whole patches.

        Returns:
            Coefficients of (Q, h, w) or (N, Q, h, w).
        """
        pixels = torch.tensor(as_binary(masks).copy()).to(self.mean)
        self._check_grid(grid_size(pixels.shape, self.patch_size))
        centred = to_patches(pixels, self.patch_size) - self.mean
        coefficients = torch.einsum(f'...hwd,{self._axes}->...qhw', centred, self.components)
        return same_kind(coefficients, masks)

    def decode(self, coefficients: Array, size: tuple[int, ...] | None = None) -> Any:
        """Turn coefficients into a score for each pixel. A score above 0.5 is foreground.

        Args:
            coefficients: (..., Q, h, w).
            size: A (height, width) to crop the result to, which removes the padding of `encode`.

        Returns:
            Scores of (..., h·P, w·P), or of (..., height, width).
        """
        tensor = coefficients if torch.is_tensor(coefficients) else torch.tensor(coefficients)
        if tensor.ndim < 3 or tensor.shape[-3] != self.num_components:
            raise InputError(
                f'Coefficients must have shape (..., {self.num_components}, h, w), '
                f'not {tuple(tensor.shape)}.'
            )
        self._check_grid(tensor.shape[-2:])
        patches = torch.einsum(
            f'...qhw,{self._axes}->...hwd', tensor.to(self.mean), self.components
        )
        scores = from_patches(patches.add_(self.mean), self.patch_size)
        if size is not None:
            scores = scores[..., : size[0], : size[1]]
        return same_kind(scores, coefficients)

    def reconstruct(self, masks: Array) -> Any:
        """Encode, decode and threshold, to see how well the basis represents the masks.

        Args:
            masks: As in `encode`.

        Returns:
            Booleans of the same shape.
        """
        return self.decode(self.encode(masks), masks.shape[-2:]) > THRESHOLD

    def save(self, path: str | PathLike[str]) -> None:
        """Write the basis as a safetensors file.

        Args:
            path: The file. Missing folders are created.
        """
        metadata = {'format': FORMAT, 'format_version': str(FORMAT_VERSION)}
        write_atomic(Path(path), safetensors.torch.save(self.state_dict(), metadata))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> 'ShapeBasis':
        """Read a basis file.

        Args:
            path: A file from `save` or `mmpca fit`.

        Returns:
            The basis, on the CPU.
        """
        if not Path(path).is_file():
            raise InputError(f'The basis file {path} does not exist: check its path.')
        try:
            with safetensors.safe_open(path, framework='pt') as file:
                metadata = file.metadata() or {}
                if metadata.get('format') != FORMAT:
                    raise InputError('It was not written by ShapeBasis.save.')
                if (version := metadata.get('format_version')) != str(FORMAT_VERSION):
                    raise InputError(
                        f'It has format version {version}, and this release reads version '
                        f'{FORMAT_VERSION}: upgrade mmpca.'
                    )
                return cls(
                    *map(file.get_tensor, ('mean', 'components', 'explained_variance_ratio'))
                )
        except InputError as error:
            raise InputError(f'Cannot read {path} as a basis. {error}') from None
        except safetensors.SafetensorError as error:
            raise InputError(
                f'{path} is damaged or is no basis file ({error}): copy or fit it again.'
            ) from None

    @property
    def _axes(self) -> str:
        return 'qd' if self.shared else 'hwqd'

    def _check_grid(self, grid: tuple[int, ...]) -> None:
        if not self.shared and tuple(grid) != self.mean.shape[:2]:
            height, width = (cells * self.patch_size for cells in self.mean.shape[:2])
            raise InputError(
                f'This basis has {self.extra_repr()}, not {grid[0]}×{grid[1]}: '
                f'use masks of {height}×{width} pixels.'
            )
