"""segmentation_models.pytorch's networks as MMSeg models, for `presets.py`."""

from typing import Any

import segmentation_models_pytorch as smp
import torch
from mmengine.model import BaseModule
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from mmseg.registry import MODELS
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils import fuse_conv_bn_eval

from mmpca.models.timm_backbone import fold_timm_blocks


@MODELS.register_module()
class SmpNetwork(BaseModule):
    """A whole network, which gives logits at the images' size. `encoder` is a timm name and tag."""

    def __init__(self, architecture: str, encoder: str, classes: int, norm_eval: bool) -> None:
        super().__init__()
        self.norm_eval = norm_eval
        self._arguments: dict[str, Any] = dict(
            arch=architecture, encoder_name=f'tu-{encoder}', classes=classes
        )
        self.network = smp.create_model(**self._arguments, encoder_weights=None)

    def init_weights(self) -> None:
        pretrained: Any = smp.create_model(**self._arguments, encoder_weights=True)
        self.network.load_state_dict(pretrained.state_dict())

    def train(self, mode: bool = True) -> 'SmpNetwork':
        super().train(mode)
        for module in self.network.encoder.modules():
            if self.norm_eval and isinstance(module, _BatchNorm):
                module.training = False
        return self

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

    def forward(self, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0]
