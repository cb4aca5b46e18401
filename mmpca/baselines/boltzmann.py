"""The base of DBM and CDBM: a visible and two hidden layers of binary units.

With x[i] the state of layer i minus its offset,
the energy is −Σ bias[i]·x[i] − Σ up(x[i])·x[i+1].
"""

from collections.abc import Sequence

import torch
from torch import nn

from .shape_model import ShapeModel, shrink

States = list[torch.Tensor]


class BoltzmannMachine(ShapeModel):
    """A subclass defines the connections between layers: `up`, and its transpose `down`.

    Args:
        layers: The shape of each layer. The first is (1, side, side).
        chains: The number of persistent Gibbs chains.
        gibbs_steps: How far each chain advances in a training step.
        mean_field_steps: Mean-field updates of the hidden layers for a training shape.
        evidence: The log odds added to a visible unit where the noisy mask is foreground, and
            subtracted where it is background.
        denoising_steps: Mean-field updates of all layers for a noisy mask.
    """

    steps: torch.Tensor

    def __init__(
        self,
        layers: Sequence[Sequence[int]],
        chains: int = 32,
        gibbs_steps: int = 2,
        mean_field_steps: int = 4,
        evidence: float = 2.0,
        denoising_steps: int = 5,
    ) -> None:
        super().__init__()
        self.side = layers[0][-1]
        self.gibbs_steps, self.mean_field_steps = gibbs_steps, mean_field_steps
        self.evidence, self.denoising_steps = evidence, denoising_steps
        self.biases = nn.ParameterList(torch.zeros(*shape) for shape in layers)
        self.register_buffer('steps', torch.tensor(0))
        for layer, shape in enumerate(layers):
            self.register_buffer(f'offset{layer}', torch.zeros(*shape))
            self.register_buffer(f'chain{layer}', torch.zeros(chains, *shape))

    def up(self, layer: int, state: torch.Tensor) -> torch.Tensor:
        """The input that `layer` gives to the layer above it."""
        raise NotImplementedError

    def down(self, layer: int, above: torch.Tensor) -> torch.Tensor:
        """The input that `layer` gets from the layer above it."""
        raise NotImplementedError

    def offset(self, layer: int) -> torch.Tensor:
        return self.get_buffer(f'offset{layer}')

    def energy(self, states: States) -> torch.Tensor:
        x = [state - self.offset(layer) for layer, state in enumerate(states)]
        terms = [state * bias for state, bias in zip(x, self.biases, strict=True)]
        terms += [self.up(layer, x[layer]) * x[layer + 1] for layer in (0, 1)]
        return -torch.stack([term.flatten(1).sum(1) for term in terms]).sum(0)

    def log_odds(self, layer: int, states: States) -> torch.Tensor:
        """The log odds that each unit of `layer` is on, given the other layers."""
        total = self.biases[layer]
        if layer > 0:
            total = total + self.up(layer - 1, states[layer - 1] - self.offset(layer - 1))
        if layer < 2:
            total = total + self.down(layer, states[layer + 1] - self.offset(layer + 1))
        return total

    def mean_field(self, visible: torch.Tensor) -> States:
        states = [visible, self.offset(1)[None], self.offset(2)[None]]
        for _ in range(self.mean_field_steps):
            self._sweep_hidden(states)
        return states

    def _sweep_hidden(self, states: States) -> None:
        for layer in (1, 2):
            states[layer] = self.log_odds(layer, states).sigmoid()

    def gibbs(self, states: States, steps: int) -> States:
        states = list(states)
        for _ in range(steps):
            for layer in (1, 0, 2):
                states[layer] = self.log_odds(layer, states).sigmoid().bernoulli()
        return states

    def visible(self, shapes: torch.Tensor) -> torch.Tensor:
        """Sample visible units from shapes. The first call also initialises biases and chains."""
        units = shrink(shapes, self.side)[:, None].bernoulli()
        if self.steps == 0:
            self.biases[0].data.copy_(units.mean(0).logit(0.01))
            chains = self.get_buffer('chain0')
            chains.copy_(units[torch.arange(len(chains)) % len(units)])
        self.steps += 1
        return units

    def likelihood_loss(self, data: States) -> dict[str, torch.Tensor]:
        """A loss whose gradient estimates that of the negative log likelihood."""
        with torch.no_grad():
            chains = [self.get_buffer(f'chain{layer}') for layer in range(3)]
            samples = self.gibbs(chains, self.gibbs_steps)
            for chain, sample in zip(chains, samples, strict=True):
                chain.copy_(sample)
            error = (self.log_odds(0, data).sigmoid() - data[0]).abs().mean()
        return dict(loss=self.energy(data).mean() - self.energy(samples).mean(), error=error)

    def denoise(self, noisy: torch.Tensor) -> torch.Tensor:
        """Mean field over all three layers, with the noisy mask as evidence for the first."""
        seen = shrink(noisy, self.side)[:, None]
        states = self.mean_field(seen)
        for _ in range(self.denoising_steps):
            states[0] = (self.log_odds(0, states) + self.evidence * (2 * seen - 1)).sigmoid()
            self._sweep_hidden(states)
        return states[0][:, 0] - 0.5
