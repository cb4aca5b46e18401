"""Pretrained weights for images with other bands than red, green and blue."""

from typing import Any

import torch
from mmengine.runner import CheckpointLoader

from ..datasets.input_channels import CHANNELS_SCHEME
from ..utils.errors import InputError


def weights_for_bands(weight: torch.Tensor, bands: int) -> torch.Tensor:
    """Repeat a first layer's three bands in turn, so that a grey image gets the same response."""
    copies = torch.arange(bands) % 3
    if bands < 3:
        return weight.mean(1, keepdim=True).repeat(1, bands, 1, 1) * 3 / bands
    return weight[:, copies] / torch.bincount(copies)[copies].view(1, -1, 1, 1)


@CheckpointLoader.register_scheme(CHANNELS_SCHEME, force=True)
def load_from_bands(filename: str, map_location: Any) -> Any:
    """The checkpoint at `bands://COUNT/PATH` is that at PATH, made for COUNT bands."""
    count, _, path = filename.removeprefix(CHANNELS_SCHEME).partition('/')
    checkpoint = CheckpointLoader.load_checkpoint(path, map_location)
    weights = checkpoint.get('state_dict') or checkpoint.get('model') or checkpoint
    # No later layer of a backbone has three input channels.
    first = [n for n, w in weights.items() if getattr(w, 'ndim', 0) == 4 and w.shape[1] == 3]
    if not first:
        raise InputError(f'{path} has no first layer for three bands to adapt: use other weights.')
    for name in first:
        weights[name] = weights_for_bands(weights[name], int(count))
    return checkpoint
