"""A PCA head for a frozen backbone, all of whose layers can be fitted in closed form."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import nn

from ..utils.errors import InputError
from ..utils.precision import full_precision
from .guided_filter import guided_filter
from .patch_grid import plain_size, to_patch_grid
from .pca_head import PCADecodeHead, Size

# A patch reads this many of each neighbour's coefficients.
COARSE = 16
RADII = (6, 12)
# ImageNet's standard deviation, which brings a normalised image back to a range of 1.
COLOUR_SCALE = 0.226


@MODELS.register_module()
class RefinedPCAHead(PCADecodeHead):
    """Corrects each patch's coefficients with a second linear layer, which all classes share.

    That layer reads the first one's result in the patch and its neighbours, and that result as the
    image's own edges would draw it. The head takes the options of `PCADecodeHead`, reads one
    feature map, and needs the image as the backbone's last output.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        count = self.basis.num_components
        if self.fusion is not None or not self.basis.shared or self.basis.patch_size % 2:
            raise InputError('RefinedPCAHead reads one feature map, in patches of an even size.')
        self.refine = nn.Linear(2 * 9 * min(count, COARSE) + (1 + len(RADII)) * count, count)

    def coefficients(
        self, inputs: Sequence[torch.Tensor], size: Size | None = None
    ) -> torch.Tensor:
        first = super().coefficients(inputs, size)
        with full_precision(first.device):
            return self.refine(self.context(first, inputs[-1].float())).movedim(-1, 2)

    def context(self, coefficients: torch.Tensor, image: torch.Tensor) -> torch.Tensor:
        """What `refine` reads of coefficients (N, shapes, Q, h, w): (N, shapes, h, w, inputs)."""
        logits, side = self.shape_logits(coefficients), self.basis.patch_size
        shares = logits.sigmoid() if self.num_shapes == 1 else logits.softmax(1)
        channels = [min(each, image.shape[1] - 1) for each in range(3)]
        guide = COLOUR_SCALE * to_patch_grid(image[:, channels], 1, 1, plain_size(shares.shape))
        kernels = self.basis.components.unflatten(1, (1, side, side))
        own, *guided = (
            F.conv2d(each.flatten(0, 1)[:, None], kernels, stride=side)
            for each in (shares, *(guided_filter(shares, guide, radius) for radius in RADII))
        )
        coarse = torch.cat([coefficients.flatten(0, 1)[:, :COARSE], own[:, :COARSE]], 1)
        padded, (rows, columns) = F.pad(coarse, (1, 1, 1, 1), mode='replicate'), own.shape[2:]
        around = [
            padded.narrow(2, y, rows).narrow(3, x, columns) for y in range(3) for x in range(3)
        ]
        joined = torch.cat([own, *guided, *around], 1)
        return joined.unflatten(0, (-1, self.num_shapes)).movedim(2, -1)
