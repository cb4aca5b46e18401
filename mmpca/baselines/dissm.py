"""The deep implicit statistical shape model (Raju et al., 2022), in two dimensions.

Points are (x, y) from −1 to 1, and signed distances are in those units, negative inside.
"""

import numpy as np
import scipy.ndimage
import torch
from mmseg.registry import MODELS
from torch import nn

from ..utils.errors import InputError
from .shape_model import ShapeModel, shrink

FREQUENCIES = (1, 2, 4)
FAR = 0.15  # distances are clamped here
EDGE_WIDTH = 0.02
FITTED_SIDE, DRAWN_SIDE = 32, 64
# The size of a step for the shift, for the log scale and the angle, and for the code's weights.
SHIFT_RATE, TURN_RATE, WEIGHT_RATE = 0.02, 0.02, 0.25


def signed_distances(mask: np.ndarray) -> np.ndarray:
    to_edge = scipy.ndimage.distance_transform_edt
    return np.where(mask, 0.5 - to_edge(mask), to_edge(~mask) - 0.5) * 2 / len(mask)


def grid_points(side: int) -> torch.Tensor:
    """The centres of `side`×`side` cells, row by row."""
    centres = (2 * torch.arange(side) + 1) / side - 1
    return torch.cartesian_prod(centres, centres).flip(1)


@MODELS.register_module()
class DISSM(ShapeModel):
    """Learns a signed-distance decoder and a latent code for each training shape.

    It denoises by fitting a pose and a code to the noisy mask.

    Args:
        latent: The length of a code.
        width: The width of the decoder's layers.
        max_shapes: The largest training set for which there are codes.
        points: Points sampled from each shape in a training step, mostly near its outline.
        stages: Gradient steps that fit the shift; then also scale and angle; then also the code.
        prior_weight: The penalty on a code's squared distance from the mean code, relative to the
            fraction of wrong pixels.
    """

    trained: torch.Tensor

    def __init__(
        self,
        latent: int = 32,
        width: int = 128,
        max_shapes: int = 2000,
        points: int = 512,
        stages: tuple[int, int, int] = (5, 5, 30),
        prior_weight: float = 1e-4,
    ) -> None:
        super().__init__()
        self.points, self.stages, self.prior_weight = points, stages, prior_weight
        self.codes = nn.Parameter(0.01 * torch.randn(max_shapes, latent))
        self.register_buffer('trained', torch.zeros(max_shapes, dtype=torch.bool))
        self.of_code = nn.Linear(latent, width)
        self.of_point = nn.Linear(2 + 4 * len(FREQUENCIES), width)
        hidden = [layer for _ in range(3) for layer in (nn.ReLU(), nn.Linear(width, width))]
        self.decoder = nn.Sequential(*hidden, nn.ReLU(), nn.Linear(width, 1))
        self._distances: dict[bytes, torch.Tensor] = {}

    def distance(self, codes: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        """Codes (N, latent) and points (N, P, 2) to (N, P)."""
        angles = torch.cat([torch.pi * each * points for each in FREQUENCIES], dim=2)
        features = torch.cat([points, angles.sin(), angles.cos()], dim=2)
        return FAR * self.decoder(self.of_point(features) + self.of_code(codes)[:, None])[:, :, 0]

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        if indices.max() >= len(self.codes):
            raise InputError(
                f'DISSM has room for {len(self.codes)} shapes: raise model.max_shapes.'
            )
        self.trained[indices] = True
        truth = torch.stack([self._known_distances(shape) for shape in shapes])
        chosen = torch.multinomial(1.1 - truth.abs() / FAR, self.points, replacement=True)
        points, codes = grid_points(shapes.shape[1]).to(truth)[chosen], self.codes[indices]
        errors = self.distance(codes, points) - truth.gather(1, chosen)
        return dict(loss=errors.abs().mean() / FAR, loss_code=1e-3 * codes.square().sum(1).mean())

    def denoise(self, noisy: torch.Tensor) -> torch.Tensor:
        return -self.draw(*self.estimate(noisy), DRAWN_SIDE)

    def draw(self, poses: torch.Tensor, codes: torch.Tensor, side: int) -> torch.Tensor:
        """Distances (N, side, side). A pose is the shift in x and y, log scale and angle."""
        points = torch.view_as_complex(grid_points(side).to(poses).contiguous())
        shift, turn = torch.view_as_complex(poses.view(-1, 2, 1, 2)).unbind(1)
        own = torch.view_as_real((points - shift) * torch.exp(-turn))
        # The decoder has seen nothing beyond its canvas.
        return self.distance(codes, own.clamp(-1, 1)).view(-1, side, side)

    def estimate(self, noisy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Fit poses and codes to the masks, starting from the mean shape."""
        known = self.codes.detach()[self.trained] if self.trained.any() else self.codes.detach()
        _, spreads, directions = torch.linalg.svd(known - known.mean(0), full_matrices=False)
        modes = spreads[:, None] * directions / len(known) ** 0.5
        parts = [noisy.new_zeros(len(noisy), n).requires_grad_() for n in (2, 2, len(modes))]
        rates = zip(parts, (SHIFT_RATE, TURN_RATE, WEIGHT_RATE), strict=True)
        optimiser = torch.optim.Adam(
            [dict(params=[p], lr=rate) for p, rate in rates], betas=(0.7, 0.99)
        )
        seen = shrink(noisy, FITTED_SIDE)

        def current() -> tuple[torch.Tensor, torch.Tensor]:
            return torch.cat(parts[:2], dim=1), known.mean(0) + parts[2] @ modes

        for stage, steps in enumerate(self.stages, start=1):
            for _ in range(steps):
                with torch.enable_grad():
                    inside = torch.sigmoid(-self.draw(*current(), FITTED_SIDE) / EDGE_WIDTH)
                    wrong = (inside * (1 - seen) + (1 - inside) * seen).mean((1, 2))
                    cost = wrong.sum() + self.prior_weight * parts[2].square().sum()
                    optimiser.zero_grad()
                    cost.backward(inputs=parts[:stage])
                optimiser.step()
        poses, codes = current()
        return poses.detach(), codes.detach()

    def _known_distances(self, shape: torch.Tensor) -> torch.Tensor:
        mask = shape.bool().cpu().numpy()
        if (key := np.packbits(mask).tobytes()) not in self._distances:
            if len(self._distances) == len(self.codes):
                raise InputError('DISSM has one code for a shape: give its data set no pose.')
            distances = torch.from_numpy(signed_distances(mask)).to(shape)
            self._distances[key] = distances.flatten().clamp(-FAR, FAR)
        return self._distances[key]
