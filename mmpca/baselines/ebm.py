"""A generator with an energy-based prior on its latent space (Pang et al., 2020)."""

from collections.abc import Callable

import torch
from mmseg.registry import MODELS
from torch import nn

from .shape_model import ShapeModel, shrink

SIDE = 64
Noise = Callable[[], torch.Tensor]


def langevin(
    start: torch.Tensor,
    potential: Callable[[torch.Tensor], torch.Tensor],
    steps: int,
    step_size: float,
    noise: Noise,
) -> torch.Tensor:
    """Sample from the density exp(−potential). `noise` returns standard normal draws."""
    z = start
    for _ in range(steps):
        with torch.enable_grad():
            z = z.detach().requires_grad_()
            [slope] = torch.autograd.grad(potential(z).sum(), z)
        z = z.detach() - step_size**2 / 2 * slope + step_size * noise()
    return z


@MODELS.register_module()
class EBM(ShapeModel):
    """The prior is exp(−energy(z)) · N(0, I), and a shape is generator(z) + N(0, sigma²).

    Args:
        latent: The length of z.
        width: A base number of channels: the generator's layers have 8, 4 and 2 times as many.
        sigma: The standard deviation of the pixel noise.
        prior, posterior: The (steps, step size) of Langevin sampling in training.
        denoising: The same for sampling the posterior of a noisy mask.
    """

    def __init__(
        self,
        latent: int = 100,
        width: int = 16,
        sigma: float = 0.3,
        prior: tuple[int, float] = (60, 0.4),
        posterior: tuple[int, float] = (20, 0.1),
        denoising: tuple[int, float] = (60, 0.1),
    ) -> None:
        super().__init__()
        self.latent, self.sigma = latent, sigma
        self.prior, self.posterior, self.denoising = prior, posterior, denoising
        self.energy = nn.Sequential(
            nn.Linear(latent, 200), nn.GELU(), nn.Linear(200, 200), nn.GELU(), nn.Linear(200, 1)
        )
        self.generator = nn.Sequential(
            nn.Linear(latent, 8 * width * 16),
            nn.Unflatten(1, (8 * width, 4, 4)),
            nn.LeakyReLU(0.2),
            nn.ConvTranspose2d(8 * width, 4 * width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            # Each cell's 4×4 pixels at once: layers at full size would take most of the time.
            nn.Conv2d(2 * width, 16, 3, padding=1),
            nn.PixelShuffle(4),
            nn.Tanh(),
        )

    def prior_potential(self, z: torch.Tensor) -> torch.Tensor:
        return self.energy(z)[:, 0] + z.square().sum(1) / 2

    def misfit(self, z: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """The negative log likelihood of masks of `SIDE` pixels."""
        errors = self.generator(z)[:, 0] - (2 * masks - 1)
        return errors.square().sum((1, 2)) / (2 * self.sigma**2)

    def infer(self, masks: torch.Tensor, run: tuple[int, float], noise: Noise) -> torch.Tensor:
        start = noise().expand(len(masks), -1)
        return langevin(
            start, lambda z: self.prior_potential(z) + self.misfit(z, masks), *run, noise
        )

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        def noise() -> torch.Tensor:
            return torch.randn(len(shapes), self.latent, device=shapes.device)

        masks = shrink(shapes, SIDE)
        inferred = self.infer(masks, self.posterior, noise)
        imagined = langevin(noise(), self.prior_potential, *self.prior, noise)
        return dict(
            loss_generator=self.misfit(inferred, masks).mean(),
            loss_prior=self.energy(inferred).mean() - self.energy(imagined).mean(),
        )

    def denoise(self, noisy: torch.Tensor) -> torch.Tensor:
        # All masks get the same draws, so a result is independent of the batch.
        seeded = torch.Generator().manual_seed(0)

        def noise() -> torch.Tensor:
            return torch.randn(1, self.latent, generator=seeded).to(noisy.device)

        return self.generator(self.infer(shrink(noisy, SIDE), self.denoising, noise))[:, 0]
