"""Combining backbones, passing the image on to the head, and adapting pretrained first layers."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.model import BaseModule, ModuleDict
from mmengine.runner import CheckpointLoader
from mmseg.models import VisionTransformer
from mmseg.registry import MODELS
from torch import nn

from ..datasets.input_channels import CHANNELS_SCHEME
from ..utils.errors import InputError
from .timm_backbone import TimmBackbone


@MODELS.register_module()
class ParallelBackbones(ModuleDict):
    """Gives the image to each named backbone, and returns all their outputs in that order.

    It pairs a ViT, which knows what an object is, with a few convolutions, which see its edges.
    """

    def __init__(self, backbones: Mapping[str, dict]) -> None:
        super().__init__({name: MODELS.build(config) for name, config in backbones.items()})

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(level for backbone in self.values() for level in backbone(images))


@MODELS.register_module()
class KeepInput(BaseModule):
    """Runs `backbone` on the input made `shrink` times smaller, and appends the input itself."""

    def __init__(self, backbone: dict, shrink: int = 1) -> None:
        super().__init__()
        self.backbone = MODELS.build(backbone)
        self.shrink = shrink

    def forward(self, masks: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (*self.backbone(F.avg_pool2d(masks, self.shrink)), masks)


@MODELS.register_module()
class JoinLayers(BaseModule):
    """A neck for `KeepInput`: it normalises a ViT's layers and joins them, and keeps the image."""

    def forward(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        layers = [F.layer_norm(each.permute(0, 2, 3, 1), each.shape[1:2]) for each in inputs[:-1]]
        return torch.cat(layers, 3).permute(0, 3, 1, 2), inputs[-1]


def declared_strides(backbone: nn.Module) -> list[int]:
    """The stride of each of its outputs, or none at all if it does not say."""
    if isinstance(backbone, ParallelBackbones):
        parts = list(map(declared_strides, backbone.values()))
        return [stride for part in parts for stride in part] if all(parts) else []
    if isinstance(backbone, VisionTransformer):
        return [backbone.patch_size] * len(backbone.out_indices)
    return backbone.strides if isinstance(backbone, TimmBackbone) else []


@CheckpointLoader.register_scheme(CHANNELS_SCHEME, force=True)
def load_from_channels(filename: str, map_location: str) -> dict[str, Any]:
    """The checkpoint at `bands://COUNT/PATH` is that at PATH, made for COUNT channels."""
    from timm.models import adapt_input_conv  # slow to import, and most configs never need it

    count, _, path = filename.removeprefix(CHANNELS_SCHEME).partition('/')
    checkpoint = CheckpointLoader.load_checkpoint(path, map_location)
    weights = checkpoint.get('state_dict') or checkpoint.get('model') or checkpoint
    # No later layer of a backbone has three input channels.
    first = [n for n, w in weights.items() if getattr(w, 'ndim', 0) == 4 and w.shape[1] == 3]
    if not first:
        raise InputError(
            f'{path} has no first layer for three channels to adapt: use other weights.'
        )
    for name in first:
        weights[name] = adapt_input_conv(int(count), weights[name])
    return checkpoint
