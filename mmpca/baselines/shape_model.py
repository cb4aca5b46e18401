"""The base class of denoisers that learn from clean shapes alone."""

from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from mmengine.structures import PixelData
from mmseg.models import SegDataPreProcessor
from mmseg.structures import SegDataSample

from ..shape.alignment import ALIGNED_SIZE
from ..utils.errors import InputError


class ShapeModel(BaseModel):
    """Subclass it and implement `loss` and `denoise`; MMEngine's `Runner` then trains and tests it.

    All masks are aligned, and are float tensors of (N, 128, 128) with values 0 and 1.

    Example:
        >>> class Unchanged(ShapeModel):
        ...     def denoise(self, noisy):
        ...         return noisy - 0.5
        >>> Unchanged()(torch.ones(1, 3, 128, 128)).shape
        torch.Size([1, 2, 128, 128])
    """

    num_classes = 2

    def __init__(self) -> None:
        size = (ALIGNED_SIZE, ALIGNED_SIZE)
        super().__init__(SegDataPreProcessor(mean=[0] * 3, std=[255] * 3, size=size))

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        """Compute the training losses for one batch.

        Args:
            shapes: Clean masks.
            indices: The index of each in the training set, (N,).

        Returns:
            Scalars to log. Those whose keys contain `loss` are summed and minimised.
        """
        raise NotImplementedError

    def denoise(self, noisy: torch.Tensor) -> torch.Tensor:
        """Estimate the clean shapes.

        Args:
            noisy: Noisy masks.

        Returns:
            Scores that are positive inside the shape: (N, h, w), at any resolution.
        """
        raise NotImplementedError

    def inference(self, inputs: torch.Tensor, image_metas: Any = None) -> torch.Tensor:
        """Logits of the background and the shape, as MMSeg's segmentors give them."""
        scores = self.denoise(_aligned(inputs)[:, 0])[:, None]
        scores = F.interpolate(scores.float(), ALIGNED_SIZE, mode='bilinear')
        return torch.cat([-scores, scores], dim=1)

    def forward(self, inputs: torch.Tensor, data_samples: Any = None, mode: str = 'tensor') -> Any:
        if mode == 'loss':
            shapes = torch.cat([sample.gt_sem_seg.data for sample in data_samples]).float()
            indices = [sample.sample_idx for sample in data_samples]
            return self.loss(_aligned(shapes), torch.tensor(indices, device=shapes.device))
        logits = self.inference(inputs)
        if mode == 'tensor':
            return logits
        samples = data_samples or [SegDataSample() for _ in inputs]
        for sample, each in zip(samples, logits, strict=True):
            sample.seg_logits = PixelData(data=each)
            sample.pred_sem_seg = PixelData(data=(each[1:] > 0).long())
        return samples


def _aligned(masks: torch.Tensor) -> torch.Tensor:
    if masks.shape[-2:] != (ALIGNED_SIZE, ALIGNED_SIZE):
        raise InputError(
            f'A shape model takes aligned shapes, not {tuple(masks.shape[-2:])} pixels: use a '
            'DenoisingDataset with aligned=True.'
        )
    return masks


def shrink(masks: torch.Tensor, size: int) -> torch.Tensor:
    """Downsample masks by averaging.

    Args:
        masks: Floats of (N, H, W).
        size: The side of the result.

    Returns:
        The foreground fraction of each cell, (N, size, size).

    Example:
        >>> shrink(torch.eye(4)[None], 2).tolist()
        [[[0.5, 0.0], [0.0, 0.5]]]
    """
    return F.adaptive_avg_pool2d(masks, size)
