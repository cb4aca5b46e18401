"""The deep Boltzmann machine (Salakhutdinov and Hinton, 2009)."""

from typing import Any

import torch
from mmseg.registry import MODELS
from torch import nn

from .boltzmann import BoltzmannMachine


@MODELS.register_module()
class DBM(BoltzmannMachine):
    """A fully connected Boltzmann machine, pretrained layer by layer as two RBMs.

    Args:
        side: The side of the visible layer.
        hidden: The number of units in each hidden layer.
        pretraining_steps: The training steps of each RBM. All later steps train the whole model.
        **kwargs: As in `BoltzmannMachine`.
    """

    def __init__(
        self,
        side: int = 64,
        hidden: tuple[int, int] = (500, 100),
        pretraining_steps: tuple[int, int] = (1400, 400),
        **kwargs: Any,
    ) -> None:
        super().__init__([(1, side, side), hidden[:1], hidden[1:]], **kwargs)
        self.pretraining_steps = pretraining_steps
        sizes = (side * side, *hidden)
        self.weights = nn.ParameterList(0.01 * torch.randn(sizes[i], sizes[i + 1]) for i in (0, 1))
        # The second RBM's own bias for the middle layer.
        self.middle_bias = nn.Parameter(torch.zeros(hidden[0]))

    def up(self, layer: int, state: torch.Tensor) -> torch.Tensor:
        return state.flatten(1) @ self.weights[layer]

    def down(self, layer: int, above: torch.Tensor) -> torch.Tensor:
        return (above @ self.weights[layer].T).view(-1, *self.biases[layer].shape)

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        step, visible = int(self.steps), self.visible(shapes)
        if step < self.pretraining_steps[0]:
            return self._contrastive_divergence(0, visible)
        if step < sum(self.pretraining_steps):
            middle = (2 * self.up(0, visible) + self.biases[1]).sigmoid().bernoulli()
            return self._contrastive_divergence(1, middle.detach())
        with torch.no_grad():
            if step == sum(self.pretraining_steps):
                self.biases[1].lerp_(self.middle_bias, 0.5)
            data = self.mean_field(visible)
        return self.likelihood_loss(data)

    def _contrastive_divergence(self, layer: int, below: torch.Tensor) -> dict[str, torch.Tensor]:
        """Input to the middle layer is doubled, to make up for its missing second neighbour."""
        upward, downward = ((2, 1), (1, 2))[layer]
        lower, upper = (self.biases[0], self.middle_bias)[layer], self.biases[layer + 1]

        def energy(state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            sent = self.up(layer, state)
            above = (upward * sent + upper).sigmoid().detach()
            return -((state * lower).sum() + ((sent + upper) * above).sum()) / len(state), above

        of_data, above = energy(below)
        again = (downward * self.down(layer, above.bernoulli()) + lower).sigmoid().detach()
        return dict(loss=of_data - energy(again)[0], error=(again - below).abs().mean())
