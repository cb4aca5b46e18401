"""A PCA head for masks, which can keep the pixels of its input where those are right."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS

from ..utils.errors import InputError
from .pca_head import PCADecodeHead

BLUR = 5
# Added to each gate's score, so that an untrained head starts by copying its input.
OPEN_GATE = 0.6


@MODELS.register_module()
class GatedPCAHead(PCADecodeHead):
    """Decodes a shape and two gates, which weigh the noisy mask and a blurred copy of it.

    Most noises leave much of the outline exact, and a few coefficients could not draw it again to
    the pixel. It needs a `KeepInput` backbone, whose last channel is the mask, and takes the
    options of `PCADecodeHead`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._predict_shapes(3)

    def forward(
        self, inputs: Sequence[torch.Tensor], size: tuple[int, ...] | None = None
    ) -> torch.Tensor:
        if inputs[-1].shape[2] <= inputs[0].shape[2] or self.num_classes != 2:
            raise InputError('GatedPCAHead needs two classes, and a backbone of type KeepInput.')
        signs = 2 * (inputs[-1][:, -1:] > 0).float() - 1
        shape, sharp, soft = super().forward(inputs[:-1], signs.shape[2:]).split(1, dim=1)
        opened = self.alpha * OPEN_GATE
        half = (shape + (sharp + opened) * signs + (soft + opened) * _blurred(signs)) / 2
        return torch.cat([-half, half], dim=1)


def _blurred(signs: torch.Tensor) -> torch.Tensor:
    """A box filter, as sums of shifted copies."""
    padded = F.pad(signs, [BLUR // 2] * 4, mode='replicate')
    for axis in (2, 3):
        first, *others = (padded.narrow(axis, start, signs.shape[axis]) for start in range(BLUR))
        padded = sum(others, first)
    return padded / BLUR**2
