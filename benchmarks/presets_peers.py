"""The rivals in `presets.py`, from segmentation_models.pytorch and torchvision, as MMSeg models."""

from typing import Any

import segmentation_models_pytorch as smp
import timm
import torch
from mmengine.model import BaseModule
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models.segmentation.lraspp import LRASPPHead

from mmpca.models.timm_backbone import fold_timm_blocks


@MODELS.register_module()
class SmpNetwork(BaseModule):
    """A whole network, which gives logits at the images' size. `encoder` is a timm name and tag."""

    def __init__(self, architecture: str, encoder: str, classes: int) -> None:
        super().__init__()
        self._arguments: dict[str, Any] = dict(
            arch=architecture, encoder_name=f'tu-{encoder}', classes=classes
        )
        self.network = smp.create_model(**self._arguments, encoder_weights=None)

    def init_weights(self) -> None:
        pretrained: Any = smp.create_model(**self._arguments, encoder_weights=True)
        self.network.load_state_dict(pretrained.state_dict())

    def fold(self) -> None:
        """As for our own backbone. The decoder is made of `Sequential`s, which fold anyway."""
        fold_timm_blocks(self)
        stem = self.network.encoder.model
        if type(getattr(stem, 'bn1', None)) is nn.BatchNorm2d:
            stem.conv1, stem.bn1 = fuse_conv_bn_eval(stem.conv1, stem.bn1), nn.Identity()

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.network(images),)


@MODELS.register_module()
class SmpEncoder(SmpNetwork):
    """Its encoder alone, under the same names, so that a checkpoint of the whole loads."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        del self.network.decoder, self.network.segmentation_head

    def init_weights(self) -> None:
        """They come from `load_from`."""

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.network.encoder(images)[-1],)


@MODELS.register_module()
class LogitsHead(BaseDecodeHead):
    """Takes the backbone's output as the logits, and adds only the loss."""

    def __init__(self, num_classes: int, **kwargs: Any) -> None:
        super().__init__(1, 1, num_classes=num_classes, init_cfg=None, **kwargs)
        del self.conv_seg

    def forward(self, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        return inputs[0]


@MODELS.register_module()
class LiteNetwork(BaseModule):
    """LR-ASPP as torchvision builds it, on timm's MobileNetV3. Its logits are at stride 8."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = self._encoder(pretrained=False)
        self.decoder = LRASPPHead(*self.encoder.feature_info.channels(), classes, 128)

    def init_weights(self) -> None:
        self.encoder.load_state_dict(self._encoder(pretrained=True).state_dict())

    def fold(self) -> None:
        fold_timm_blocks(self)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor]:
        low, high = self.encoder(images)
        return (self.decoder(dict(low=low, high=high)),)

    def _encoder(self, pretrained: bool) -> Any:
        options: dict[str, Any] = dict(features_only=True, out_indices=(2, 4), output_stride=16)
        return timm.create_model('mobilenetv3_large_100.ra_in1k', pretrained, **options)
