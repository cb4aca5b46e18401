"""A head that separates objects in one pass, with a second basis for their whole shapes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import SampleList
from torch import nn

from ..objects.separation import BOX, MAX_LOG_DISTANCE, SCORE, SHAPE, SHAPE_SIDE, Proposals
from ..objects.targets import ObjectTargets
from ..shape.masks import to_numpy
from ..shape.scores import Decoder, Scores
from ..utils.config_parts import Part
from ..utils.errors import InputError
from ..utils.precision import full_precision
from .head_basis import HeadBasis
from .patch_grid import plain_size, to_patch_grid
from .pca_head import PCADecodeHead, Size

# The score threshold and the overlap, until validation has chosen them.
THRESHOLDS = (0.4, 0.5)
# A patch learns the object of its deepest pixel, if that is at least this deep.
LEAST_DEPTH = 0.2
# An object with fewer pixels counts for less: it is mostly a sliver at the crop's edge.
FULL_AREA = 12
# A patch on an object of its own size counts as much for the score as so many on the background.
OBJECT_WEIGHT = 3
SCORE_WEIGHT, BOX_WEIGHT, SHAPE_WEIGHT = 4, 2, 10


class Fused(list[torch.Tensor]):
    """A backbone's outputs, with the `features` that have been made of them."""

    features: torch.Tensor


@MODELS.register_module()
class PCAObjectHead(PCADecodeHead):
    """A `PCADecodeHead` whose patches also predict the object that they lie on.

    That is a score, the distances to the sides of the object's box, and the coefficients of its
    shape in that box. Each result gets `pred_objects`. Class 0 is the background.

    Args:
        shape_components: Coefficients for each whole shape. `PCAFitHook` fits their basis.
        **kwargs: As in `PCADecodeHead`.
    """

    thresholds: torch.Tensor
    least_area: torch.Tensor

    def __init__(self, shape_components: int = 24, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not self.basis.shared:
            raise InputError('PCAObjectHead needs a basis that all patches share: remove grid.')
        self.shapes = HeadBasis(SHAPE_SIDE, shape_components, None)
        self.context = Context(self.channels, self.norm_cfg)
        self.conv_objects = nn.Conv2d(self.channels, SHAPE.start + shape_components, 1)
        nn.init.normal_(self.conv_objects.weight, std=0.01)
        # Few patches are on an object, and a box starts at three patches across.
        start = torch.tensor([-3.0, *[0.7] * 4, *[0.0] * shape_components])
        self.conv_objects.bias = nn.Parameter(start)
        self.register_buffer('thresholds', torch.tensor(THRESHOLDS))
        self.register_buffer('least_area', torch.zeros(1))

    def features(self, inputs: Sequence[torch.Tensor], size: Size | None = None) -> torch.Tensor:
        return inputs.features if isinstance(inputs, Fused) else super().features(inputs, size)

    def patch_outputs(self, inputs: Sequence[torch.Tensor], size: Size) -> torch.Tensor:
        fused, objects = self._run(inputs, size)
        return torch.cat([super().patch_outputs(fused, size).to(objects), objects], dim=1)

    def decoder(self) -> Decoder:
        basis = torch.cat([self.shapes.mean[None], self.shapes.components])
        thresholds = torch.cat([self.thresholds, self.least_area])
        constants = dict(shapes=to_numpy(basis), thresholds=to_numpy(thresholds))
        return replace(super().decoder(), extra=self.conv_objects.out_channels, constants=constants)

    def add_results(self, sample: SegDataSample, scores: Scores) -> None:
        """The labels become those of the objects. `sample.separate` takes other thresholds."""
        if sample.get('flip'):
            raise InputError('PCAObjectHead has no test-time augmentation: leave out --tta.')
        labels = sample.pred_sem_seg.data
        sample.separate = partial(Proposals.of(scores).separate, labels[0].byte().cpu().numpy())
        sample.pred_objects = sample.separate()
        labels[0] = torch.from_numpy(sample.pred_objects.label_map())

    def loss(
        self,
        inputs: Sequence[torch.Tensor],
        batch_data_samples: SampleList,
        train_cfg: object = None,
    ) -> dict[str, torch.Tensor]:
        if 'object_targets' not in batch_data_samples[0]:
            raise InputError(
                'PCAObjectHead learns from objects: use ObjectFolderDataset, with LoadObjects and '
                'PackObjectInputs in its training pipeline.'
            )
        is_labelled = self._stack_batch_gt(batch_data_samples) != self.ignore_index
        fused, outputs = self._run(inputs, tuple(is_labelled.shape[2:]))
        self.shapes.trained_on = True
        targets = [sample.object_targets for sample in batch_data_samples]
        with full_precision(outputs.device):
            own = self._object_losses(outputs, targets, is_labelled)
        return super().loss(fused, batch_data_samples) | own

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *others: Any) -> None:
        state_dict.setdefault(f'{prefix}least_area', torch.zeros(1))  # earlier files have none
        super()._load_from_state_dict(state_dict, prefix, *others)

    def _run(self, inputs: Sequence[torch.Tensor], size: Size) -> tuple[Fused, torch.Tensor]:
        fused = Fused(inputs)
        fused.features = self.features(inputs, size)
        mixed = self.context(fused.features)
        with full_precision(mixed.device):
            return fused, self.conv_objects(mixed.to(self.conv_objects.weight.dtype))

    def _object_losses(
        self, outputs: torch.Tensor, targets: Sequence[ObjectTargets], is_labelled: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        side = self.basis.patch_size
        batch = ObjectTargets.of_batch(targets, is_labelled.shape[2:])
        ids, depth, boxes, shapes, areas = (torch.from_numpy(a).to(outputs.device) for a in batch)
        depth, deepest = F.max_pool2d(depth, side, ceil_mode=True, return_indices=True)
        owners = ids.flatten(1).gather(1, deepest.flatten(1)).view_as(depth).long()
        # Without this, a large object would count for as much as hundreds of small ones.
        worth = side / areas.clamp(min=side**2).sqrt() * (areas / FULL_AREA).clamp(max=1)

        image, row, column = (depth > LEAST_DEPTH).nonzero(as_tuple=True)
        own, owner = outputs[image, :, row, column], owners[image, row, column] - 1
        weights = depth[image, row, column] * worth[owner]
        total = weights.sum().clamp(min=1 / OBJECT_WEIGHT)
        centres = torch.stack([column, row], 1) + 0.5
        reach = torch.cat([centres - boxes[owner, :2] / side, boxes[owner, 2:] / side - centres], 1)
        iou, giou = _box_overlaps(own[:, BOX].clamp(max=MAX_LOG_DISTANCE).exp() - 0.5, reach)
        coefficients = (shapes - self.shapes.mean) @ self.shapes.components.T
        shape_errors = (own[:, SHAPE] - coefficients[owner]).square().sum(1) / SHAPE_SIDE**2

        # The best patch of an object is a deep one whose box is right.
        logits, wanted = outputs[:, SCORE], torch.zeros_like(depth)
        wanted[image, row, column] = iou.detach() * depth[image, row, column].sqrt()
        score_errors = F.binary_cross_entropy_with_logits(logits, wanted, reduction='none')
        score_errors = score_errors * (logits.sigmoid() - wanted).square()
        counted = F.max_pool2d(is_labelled[:, 0].float(), side, ceil_mode=True)
        counted = counted * torch.cat([worth.new_tensor([1 / OBJECT_WEIGHT]), worth])[owners]
        return dict(
            loss_score=SCORE_WEIGHT * (counted * score_errors).sum() / total,
            loss_box=BOX_WEIGHT * (weights * (1 - giou)).sum() / total,
            loss_shape=SHAPE_WEIGHT * (weights * shape_errors).sum() / total,
        )


class Context(nn.Module):
    """Convolutions on grids two and four times as coarse, so that a patch sees a large object."""

    def __init__(self, channels: int, norm_cfg: Part) -> None:
        super().__init__()

        def conv(stride: int = 1) -> nn.Module:
            return ConvModule(channels, channels, 3, stride, padding=1, norm_cfg=norm_cfg)

        self.to_half, self.at_half, self.mix = conv(2), conv(), conv()
        self.at_quarter = nn.Sequential(conv(2), conv(), conv())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        half = self.to_half(features)
        half = self.at_half(_add_coarser(half, self.at_quarter(half)))
        return self.mix(_add_coarser(features, half))


def _add_coarser(fine: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
    return fine + to_patch_grid(coarse, 2, 1, plain_size(fine.shape))


def _box_overlaps(first: torch.Tensor, second: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """IoU and generalised IoU, of boxes that are given as the distances from one point."""

    def area(reach: torch.Tensor) -> torch.Tensor:
        width, height = (reach[:, :2] + reach[:, 2:]).clamp(min=0).unbind(1)
        return width * height

    shared, hull = area(torch.minimum(first, second)), area(torch.maximum(first, second))
    union = area(first) + area(second) - shared
    return shared / union, shared / union - (hull - union) / hull
