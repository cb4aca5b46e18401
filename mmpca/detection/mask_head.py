"""A mask head for Mask R-CNN that predicts basis coefficients."""

from typing import Any

import torch
import torch.nn.functional as F
from mmdet.models import FCNMaskHead
from mmdet.models.task_modules import SamplingResult
from mmdet.registry import MODELS
from mmdet.utils import InstanceList
from mmengine.config import ConfigDict
from torch import nn

from ..models import IoULoss
from ..models.head_basis import HeadBasis
from ..shape.basis import THRESHOLD
from ..utils.errors import InputError
from ..utils.precision import full_precision


@MODELS.register_module()
class PCAMaskHead(FCNMaskHead):
    """Each cell of an ROI's features gives the coefficients of one patch of its mask.

    ROI features of 16×16 thus give a mask of 128×128. Only the ROI's own class is decoded.

    Args:
        num_convs: 3×3 convolutions before the coefficients. Three on 16×16 cells cost less than
            the upstream head's four and its deconvolution on 14×14.
        patch_size, num_components, basis_file, alpha: As in `PCADecodeHead`.
        **kwargs: `in_channels`, `conv_out_channels`, `num_classes`, `class_agnostic` and
            `norm_cfg`, as in `FCNMaskHead`.
    """

    def __init__(
        self,
        num_convs: int = 3,
        patch_size: int = 8,
        num_components: int = 16,
        basis_file: str | None = None,
        alpha: float = 10.0,
        **kwargs: Any,
    ) -> None:
        if inherited := sorted({'loss_mask', 'upsample_cfg'} & set(kwargs)):
            raise InputError(
                f'PCAMaskHead has no {inherited[0]}: remove it, and if it is inherited from '
                'another head, put _delete_=True in mask_head.'
            )
        super().__init__(num_convs=num_convs, upsample_cfg=dict(type=None), **kwargs)
        self.alpha = alpha
        self.basis = HeadBasis(patch_size, num_components, basis_file)
        upstream: nn.Conv2d = self.conv_logits  # type: ignore[has-type]
        self.conv_logits = nn.Conv2d(
            upstream.in_channels, upstream.out_channels * num_components, 1
        )
        self.loss_mask = IoULoss()

    def init_weights(self) -> None:
        super().init_weights()
        # Starting at the mean shape keeps the sharp sigmoid out of saturation.
        nn.init.normal_(self.conv_logits.weight, std=1e-3)

    def decode(self, coefficients: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """What `forward` gives, (N, classes·Q, h, w), to each ROI's logits (N, 1, h·P, w·P)."""
        self.basis.settle()
        by_class = coefficients.unflatten(1, (-1, self.basis.num_components))
        own = by_class[torch.arange(len(labels)), labels * (not self.class_agnostic)]
        with full_precision(own.device):
            return self.alpha * (self.basis.decode(own[:, None]) - THRESHOLD)

    def loss_and_target(
        self,
        mask_preds: torch.Tensor,
        sampling_results: list[SamplingResult],
        batch_gt_instances: InstanceList,
        **unused: object,
    ) -> dict[str, object]:
        self.basis.trained_on = True
        logits = self.decode(mask_preds, torch.cat([r.pos_gt_labels for r in sampling_results]))
        size = ConfigDict(mask_size=tuple(logits.shape[2:]))
        targets = self.get_targets(sampling_results, batch_gt_instances, size)
        total = F.binary_cross_entropy_with_logits(logits[:, 0], targets, reduction='sum')
        losses = {
            'loss_mask': total / max(targets.numel(), 1),
            'loss_mask_iou': self.loss_mask(logits, targets),
        }
        return dict(loss_mask=losses, mask_targets=targets)

    def _predict_by_feat_single(
        self,
        mask_preds: torch.Tensor,
        bboxes: torch.Tensor,
        labels: torch.Tensor,
        activate_map: bool = False,
        **kwargs: Any,
    ) -> torch.Tensor:
        if activate_map:
            raise InputError(
                "A cascade would average PCAMaskHead's coefficients as if they were logits: use it "
                'in StandardRoIHead.'
            )
        logits = self.decode(mask_preds, labels)
        return super()._predict_by_feat_single(logits, bboxes, torch.zeros_like(labels), **kwargs)
