# SHIM
import torch


def weights_for_bands(weight: torch.Tensor, channels: int) -> torch.Tensor:
    """Repeat a first layer's three channels in turn, so that grey gets the same response."""
    copies = torch.arange(channels) % 3
    if channels < 3:
        return weight.mean(1, keepdim=True).repeat(1, channels, 1, 1) * 3 / channels
    return weight[:, copies] / torch.bincount(copies)[copies].view(1, -1, 1, 1)
