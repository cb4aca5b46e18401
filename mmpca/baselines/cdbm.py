"""The centred convolutional deep Boltzmann machine (Yang, Liu and Wang, 2021)."""

from typing import Any

import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from torch import nn

from ..utils.errors import InputError
from .boltzmann import BoltzmannMachine, States


@MODELS.register_module()
class CDBM(BoltzmannMachine):
    """A Boltzmann machine whose layers are joined by strided convolutions.

    It needs no pretraining, because each unit is centred by an offset that tracks its mean.

    Args:
        side: The side of the visible layer.
        channels, kernels, strides: Those of the two convolutions.
        centring_rate: How fast the offsets follow the means.
        **kwargs: As in `BoltzmannMachine`.
    """

    def __init__(
        self,
        side: int = 64,
        channels: tuple[int, int] = (32, 64),
        kernels: tuple[int, int] = (12, 6),
        strides: tuple[int, int] = (4, 2),
        centring_rate: float = 0.02,
        **kwargs: Any,
    ) -> None:
        layers = [(1, side, side)]
        for count, kernel, stride in zip(channels, kernels, strides, strict=True):
            steps, rest = divmod(layers[-1][-1] - kernel, stride)
            if rest or steps < 0:
                raise InputError(
                    f'In CDBM, kernels of {kernel} at a stride of {stride} do not tile '
                    f'{layers[-1][-1]} units: change side, kernels or strides.'
                )
            layers.append((count, steps + 1, steps + 1))
        super().__init__(layers, **kwargs)
        self.strides, self.centring_rate = strides, centring_rate
        self.weights = nn.ParameterList(
            0.01 * torch.randn(channels[i], layers[i][0], kernels[i], kernels[i]) for i in (0, 1)
        )
        for layer in range(3):
            self.offset(layer).fill_(0.5)

    def up(self, layer: int, state: torch.Tensor) -> torch.Tensor:
        return F.conv2d(state, self.weights[layer], stride=self.strides[layer])

    def down(self, layer: int, above: torch.Tensor) -> torch.Tensor:
        return F.conv_transpose2d(above, self.weights[layer], stride=self.strides[layer])

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        with torch.no_grad():
            data = self.mean_field(self.visible(shapes))
            self.recentre(data, max(self.centring_rate, 1 / int(self.steps)))
        return self.likelihood_loss(data)

    @torch.no_grad()
    def recentre(self, data: States, rate: float) -> None:
        """Move the offsets toward the data's means, and the biases to keep the distribution."""
        moves = [rate * (state.mean(0) - self.offset(layer)) for layer, state in enumerate(data)]
        for layer in (0, 1):
            self.biases[layer + 1].add_(self.up(layer, moves[layer][None])[0])
            self.biases[layer].add_(self.down(layer, moves[layer + 1][None])[0])
        for layer, move in enumerate(moves):
            self.offset(layer).add_(move)
