"""The decoder of PCA-UNet (paper, §2.3)."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import nn

from ..shape.basis import THRESHOLD
from ..shape.masks import to_numpy
from ..shape.patches import grid_size
from ..shape.scores import Decoder
from ..utils.precision import full_precision
from .grid_head import GridHead, listed
from .head_basis import HeadBasis
from .layers import LevelFusion, ResidualSelfAttention
from .patch_grid import plain_size, to_patch_grid
from .sampled_logits import sampled_logits, sampling_stride

# Patch size and components.
PAPER_BASIS, FUSED_BASIS = (32, 64), (8, 16)

Size = tuple[int, ...]


@MODELS.register_module()
class PCADecodeHead(GridHead):
    """A 1×1 convolution predicts each patch's coefficients, and a frozen basis decodes them.

    Given lists for `in_channels` and `in_index`, finest map first, it fuses those maps on a finer
    grid before the convolution.

    Args:
        in_channels: Channels of the feature map, or of each.
        num_classes: 2 predicts one shape, the foreground; more predict a shape for each class.
        patch_size: Side of a patch, in pixels of the input image: 32, or 8 when fusing.
        num_components: Coefficients for each patch and shape: 64, or 16 when fusing.
        basis_file: A file from `ShapeBasis.save`.
        attention: Put self-attention on the last feature map (PCA-UNet-ATT).
        alpha: The foreground's logit is `alpha · (score − 0.5)`.
        grid: Have a separate PCA for each of `grid`×`grid` patches, stretched over the image.
        top_down_channels: Merge the maps after the second from coarse to fine, at this width.
        **kwargs: `feature_stride`, if it does not follow from the sizes; `channels`, the width of
            the fusion; and `in_index`, `loss_decode` and the other options of any MMSeg head.

    Example:
        >>> head = PCADecodeHead(in_channels=512, num_classes=3)
        >>> head([torch.zeros(1, 512, 7, 7)], size=(200, 224)).shape
        torch.Size([1, 3, 200, 224])
    """

    def __init__(
        self,
        in_channels: int | Sequence[int],
        num_classes: int = 2,
        patch_size: int | None = None,
        num_components: int | None = None,
        basis_file: str | None = None,
        attention: bool = False,
        alpha: float = 10.0,
        grid: int | None = None,
        top_down_channels: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, num_classes, **kwargs)
        fused, widths = not isinstance(in_channels, int), listed(in_channels)
        usual_patch, usual_components = FUSED_BASIS if fused else PAPER_BASIS
        patch_size = usual_patch if patch_size is None else patch_size
        num_components = usual_components if num_components is None else num_components
        self.alpha = alpha
        self.attention = ResidualSelfAttention(widths[-1]) if attention else nn.Identity()
        self.fusion = None
        if fused:
            self.fusion = LevelFusion(widths, self.channels, self.norm_cfg, top_down_channels)
        self.basis = HeadBasis(patch_size, num_components, basis_file, grid)
        self._predict_shapes(1 if num_classes == 2 else num_classes)

    def forward(self, inputs: Sequence[torch.Tensor], size: Size | None = None) -> torch.Tensor:
        """Logits (N, K, H, W) for images of `size`, or with no size for the whole grid."""
        size = None if size is None else plain_size(size[:2])
        return self.decode(self.coefficients(inputs, size), size)

    def features(self, inputs: Sequence[torch.Tensor], size: Size | None = None) -> torch.Tensor:
        """The backbone's outputs to one vector for each patch, (N, C, h, w)."""
        levels, strides = self.levels(inputs), self.strides(inputs, size)
        size = size or tuple(side * strides[0] for side in plain_size(levels[0].shape))
        patch_size = self.basis.patch_size
        grid = grid_size(size, patch_size)
        if self.fusion is not None:
            levels[-1] = self.attention(levels[-1])
            return self._on_own_grid(self.fusion(levels, strides, patch_size, grid))
        if self.basis.shared:
            # Pooling commutes with the convolution, and costs less before it.
            return self.attention(to_patch_grid(levels[0], strides[0], patch_size, grid))
        return self.attention(self._on_own_grid(levels[0]))

    def coefficients(
        self, inputs: Sequence[torch.Tensor], size: Size | None = None
    ) -> torch.Tensor:
        """The backbone's outputs to (N, shapes, Q, h, w)."""
        return self.coefficients_of(self.features(inputs, size))

    def coefficients_of(self, features: torch.Tensor) -> torch.Tensor:
        # Half precision is too coarse for coefficients that place an edge to the pixel.
        with full_precision(features.device):
            coefficients = self.cls_seg(features.to(self.conv_seg.weight.dtype))
        return coefficients.unflatten(1, (self.num_shapes, -1))

    def shape_logits(self, coefficients: torch.Tensor, size: Size | None = None) -> torch.Tensor:
        """Coefficients (..., Q, h, w) to a logit for each pixel, (..., H, W)."""
        self.basis.settle()
        with full_precision(coefficients.device):
            scores = self.basis.decode(coefficients, size if self.basis.shared else None)
            if size is not None and not self.basis.shared:
                scores = F.interpolate(scores, size, mode='bilinear')
            return (scores - THRESHOLD).mul_(self.alpha)

    def decode(self, coefficients: torch.Tensor, size: Size | None = None) -> torch.Tensor:
        """Coefficients (N, shapes, Q, h, w) to logits (N, K, H, W)."""
        logits = self.shape_logits(coefficients, size)
        if self.num_shapes > 1:
            return logits
        # The softmax of this pair is the sigmoid of the logit.
        half = logits / 2
        return torch.cat([-half, half], dim=1)

    def patch_outputs(self, inputs: Sequence[torch.Tensor], size: Size) -> torch.Tensor:
        """For prediction: a vector for each patch, (N, C, h, w), which `decoder` explains."""
        if self._outputs_features:
            return self.features(inputs, size)
        return self.coefficients(inputs, size).flatten(1, 2)

    def decoder(self) -> Decoder:
        self.loaded.require_all()
        self.basis.settle()
        components = to_numpy(self.alpha * self.basis.components)
        offset = to_numpy(self.alpha * (self.basis.mean - THRESHOLD))
        if not self._outputs_features:
            return Decoder(self.num_shapes, components, offset)
        weight, bias = (to_numpy(each).copy() for each in self.conv_seg.parameters())
        return Decoder(self.num_shapes, components, offset, weight[:, :, 0, 0], bias)

    @property
    def has_patch_outputs(self) -> bool:
        """Whether a patch's logits follow from its coefficients alone."""
        return self.basis.shared and type(self).forward is PCADecodeHead.forward

    @property
    def decodes_by_patch(self) -> bool:
        """Whether they even follow from its features alone."""
        return self.has_patch_outputs and type(self).coefficients is PCADecodeHead.coefficients

    @property
    def _outputs_features(self) -> bool:
        """With many classes, they are far fewer than the coefficients."""
        return self.decodes_by_patch and self.conv_seg.out_channels > 2 * self.channels

    def _logits_for_loss(
        self, inputs: Sequence[torch.Tensor], labels: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        patch_size, losses = self.basis.patch_size, self._loss_modules
        stride = sampling_stride(self.num_classes, labels.numel(), patch_size, losses)
        if stride == 1 or self.dropout or not self.decodes_by_patch:
            return super()._logits_for_loss(inputs, labels)
        features = self.features(inputs, tuple(labels.shape[2:]))
        return sampled_logits(features, labels, self.conv_seg, self.basis, self.alpha, stride)

    def _predict_shapes(self, count: int) -> None:
        self.num_shapes = count
        self.conv_seg = nn.Conv2d(self.channels, count * self.basis.num_components, 1)
        # Starting at the mean shape keeps the sharp sigmoid out of saturation.
        nn.init.normal_(self.conv_seg.weight, std=1e-3)
        nn.init.zeros_(self.conv_seg.bias)  # type: ignore[arg-type]

    def _on_own_grid(self, features: torch.Tensor) -> torch.Tensor:
        if self.basis.shared:
            return features
        return F.adaptive_avg_pool2d(features, len(self.basis.mean))
