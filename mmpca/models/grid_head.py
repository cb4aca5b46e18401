"""How a head on a grid of patches plugs into MMSeg: options, strides, losses and loading."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.structures import SegDataSample
from mmseg.utils import SampleList
from torch import nn

from ..shape.scores import Scores
from ..utils.errors import InputError, first_few
from ..utils.weights import LoadedWeights
from .head_basis import HeadBasis
from .patch_grid import infer_stride, plain_size
from .segmentor import PCASegmentor

DEFAULT_LOSSES = (dict(type='IoULoss'), dict(type='MeanCrossEntropy'))
FUSION_CHANNELS = 96

# One for each feature map.
Numbers = int | Sequence[int]


class GridHead(BaseDecodeHead):
    """A head whose `forward(inputs, size)` gives logits at the images' own size.

    MMSeg's base class would stretch the logits to that size, which shifts a grid that overhangs.
    """

    # What an `EncoderDecoder` with this head becomes.
    segmentor_class = PCASegmentor
    basis: HeadBasis
    stride: torch.Tensor

    def __init__(
        self,
        in_channels: Numbers,
        num_classes: int,
        in_index: Numbers = -1,
        feature_stride: Numbers | None = None,
        channels: int | None = None,
        **kwargs: Any,
    ) -> None:
        _check_options(in_channels, in_index, feature_stride, channels, num_classes, kwargs)
        fused, widths = not isinstance(in_channels, int), listed(in_channels)
        defaults = dict(
            loss_decode=DEFAULT_LOSSES, dropout_ratio=0, norm_cfg=dict(type='BN'), init_cfg=None
        )
        kwargs = defaults | kwargs | {'input_transform': 'multiple_select' if fused else None}
        channels = (channels or FUSION_CHANNELS) if fused else widths[0]
        with warnings.catch_warnings():
            # MMSeg advises out_channels=1, which its own TTA, Dice loss and accuracy get wrong.
            warnings.filterwarnings('ignore', 'For binary segmentation|``build_loss``')
            super().__init__(
                in_channels, channels, num_classes=num_classes, in_index=in_index, **kwargs
            )
        self.feature_stride = feature_stride
        # Kept from training, because a very small image fits several strides. 0 is unknown.
        self.register_buffer('stride', torch.tensor([0] * len(widths) if fused else 0))
        self.loaded = LoadedWeights(self)

    @property
    def known_strides(self) -> list[int] | None:
        """Those of the config, or else those that training found."""
        if self.feature_stride:
            return listed(self.feature_stride)
        stored = self.stride.reshape(-1).tolist()
        return stored if stored[0] else None

    def expect_strides(self, of_outputs: Sequence[int]) -> None:
        """From the backbone. The maps of a small crop look alike at strides of 14 and of 16."""
        indices = listed(self.in_index)
        if all(-len(of_outputs) <= index < len(of_outputs) for index in indices):
            self.stride.copy_(torch.tensor([of_outputs[i] for i in indices]).view_as(self.stride))

    def loss(
        self,
        inputs: Sequence[torch.Tensor],
        batch_data_samples: SampleList,
        train_cfg: object = None,
    ) -> dict[str, torch.Tensor]:
        labels = self._stack_batch_gt(batch_data_samples)
        size = tuple(labels.shape[2:])
        self.stride.copy_(torch.tensor(self.strides(inputs, size)).view_as(self.stride))
        self._check_labels(labels)
        self.mark_trained()
        return self._losses(*self._logits_for_loss(inputs, labels))

    def mark_trained(self) -> None:
        """The weights now depend on the basis, and no longer on what a checkpoint lacked."""
        self.basis.trained_on, self.loaded.absent = True, None

    def predict(
        self, inputs: Sequence[torch.Tensor], batch_img_metas: list[dict], test_cfg: object = None
    ) -> torch.Tensor:
        self.loaded.require_all()
        meta = batch_img_metas[0]
        # A tile marks itself with a torch.Size, and leaves pad_shape stale.
        is_tile = isinstance(meta['img_shape'], torch.Size)
        return self(
            inputs, meta['img_shape'] if is_tile else meta.get('pad_shape', meta['img_shape'])
        )

    def add_results(self, sample: SegDataSample, scores: Scores) -> None:
        """For a head that finds more than the labels, which `sample` has by now."""

    def strides(self, inputs: Sequence[torch.Tensor], size: tuple[int, ...] | None) -> list[int]:
        """The stride of each map that the head reads, for images of `size`."""
        if self.feature_stride:
            return listed(self.feature_stride)
        sizes = [plain_size(level.shape) for level in self.levels(inputs)]
        stored = self.known_strides or [0] * len(sizes)
        if size is None:
            if stored[0]:
                return stored
            if self.stride.ndim:
                raise InputError(
                    'An untrained PCADecodeHead cannot line up several feature maps by itself: '
                    "pass it the images' size, or set feature_stride."
                )
            return [self.basis.patch_size]
        # The stored stride may be stale: the same weights also fit a dilated backbone.
        return [infer_stride(size, *known) for known in zip(sizes, stored, strict=True)]

    def levels(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        indices = listed(self.in_index)
        if not all(-len(inputs) <= index < len(inputs) for index in indices):
            raise InputError(
                f'PCADecodeHead has in_index={self.in_index}, but the backbone has {len(inputs)} '
                "outputs: change that, or the backbone's out_indices."
            )
        for index, expected in zip(indices, listed(self.in_channels), strict=True):
            if inputs[index].shape[1] != expected:
                raise InputError(
                    f'PCADecodeHead has in_channels={self.in_channels}, but output {index} of the '
                    f'backbone has {int(inputs[index].shape[1])} channels: correct in_channels.'
                )
        return [inputs[index] for index in indices]

    def _check_labels(self, labels: torch.Tensor) -> None:
        if (highest := int((labels * (labels != self.ignore_index)).max())) >= self.num_classes:
            raise InputError(
                f'A training mask holds the label {highest}, but num_classes={self.num_classes}: '
                'raise num_classes, or set ignore_index if that label means "unlabelled".'
            )

    @property
    def _loss_modules(self) -> list[Any]:
        losses = self.loss_decode
        return list(losses) if isinstance(losses, nn.ModuleList) else [losses]

    def _logits_for_loss(
        self, inputs: Sequence[torch.Tensor], labels: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """With the labels (N, 1, H, W) of the same pixels."""
        return self(inputs, tuple(labels.shape[2:])), labels

    def _losses(self, logits: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        # The base class would copy the logits to resize them, and sort them for the accuracy.
        weight = None if self.sampler is None else self.sampler.sample(logits, labels)
        losses: dict[str, torch.Tensor] = {}
        for loss in self._loss_modules:
            value = loss(logits, labels[:, 0], weight=weight, ignore_index=self.ignore_index)
            losses[loss.loss_name] = losses.get(loss.loss_name, 0) + value
        losses['acc_seg'] = _accuracy(logits, labels, self.ignore_index)
        return losses


@torch.no_grad()
def _accuracy(logits: torch.Tensor, labels: torch.Tensor, ignore_index: int) -> torch.Tensor:
    """The percentage of the labelled pixels whose label is their best class."""
    counted = labels != ignore_index
    if logits.shape[1] == 2:
        right = (logits[:, 1:] > logits[:, :1]) == labels.bool()
    else:
        right = logits.gather(1, labels * counted) == logits.amax(1, keepdim=True)
    return 100 * (right & counted).count_nonzero() / counted.count_nonzero().clamp(min=1)


def listed(numbers: Numbers) -> list[int]:
    return [numbers] if isinstance(numbers, int) else list(numbers)


def _check_options(
    in_channels: Numbers,
    in_index: Numbers,
    strides: Numbers | None,
    channels: int | None,
    num_classes: int,
    others: dict,
) -> None:
    given = [option for option in (in_channels, in_index, strides) if option is not None]
    lengths = {None if isinstance(option, int) else len(option) for option in given}
    if len(lengths) > 1 or lengths == {0}:
        raise InputError(
            'PCADecodeHead needs one number each, or lists of one length, for in_channels, '
            f'in_index and any feature_stride, not {first_few(given)}.'
        )
    if num_classes < 2 or others.get('out_channels') not in (None, num_classes):
        raise InputError(
            'PCADecodeHead counts the background as a class: set num_classes=2 for one kind of '
            'object, and leave out_channels out.'
        )
    if channels is not None and isinstance(in_channels, int):
        raise InputError(
            'PCADecodeHead has no `channels` when it reads one feature map: remove it, and if it '
            'is inherited from another head, put _delete_=True in decode_head.'
        )
