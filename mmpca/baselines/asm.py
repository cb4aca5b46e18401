"""The active shape model (Cootes et al., 1995). Points are complex numbers, x + iy."""

from typing import Any

import cv2
import numpy as np
import torch
from mmseg.registry import MODELS
from torch import nn

from ..shape import OnlinePCA
from ..shape.masks import largest_part
from ..utils.errors import InputError
from .shape_model import ShapeModel

# An outline has this many candidate points for each landmark.
DENSITY = 4
MATCHING_ROUNDS = 6
# Penalises uneven spacing: squared pixels per squared deviation of a gap, counted in candidates.
STRETCH_COST = 2.0
# From coarse to fine: the mask's blur and the reach along the normals, in pixels.
SEARCH_LEVELS = ((3.0, 12), (2.0, 8), (1.0, 4))


def outline_of(mask: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced points around the largest part, anticlockwise on the screen."""
    doubled = largest_part(mask).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    [contour], _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = (np.vstack([contour[:, 0], contour[:1, 0]]) / 2 - 0.25) @ np.array([1, 1j])
    along = np.append(0, np.abs(np.diff(points)).cumsum())
    return np.interp(np.linspace(0, along[-1], count, endpoint=False), along, points)


def similarity(source: np.ndarray, target: np.ndarray) -> tuple[complex, complex]:
    """Procrustes: the a and b for which a · source + b is closest to target."""
    centred = source - source.mean()
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    return turn, target.mean() - turn * source.mean()


def moved_onto(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    turn, shift = similarity(source, target)
    return turn * source + shift


def match(outline: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The points of `outline`, in order and fairly evenly spaced, closest to `landmarks`."""
    count, gaps = len(outline), np.arange(3 * DENSITY + 1)
    places = np.arange(count)
    even = (places[:, None] + places[::DENSITY]) % count
    start = np.square(np.abs(outline[even] - landmarks)).sum(1).argmin()
    outline = np.roll(outline, -start)
    before = (places[:, None] - gaps) % count
    costs = np.square(np.abs(outline - landmarks[:, None]))
    total, choices = np.where(places == 0, 0, np.inf), []
    # Once around, and back to the first landmark.
    for cost in (*costs[1:], costs[0]):
        options = total[before] + STRETCH_COST * (gaps - DENSITY) ** 2
        choices.append(before[places, options.argmin(1)])
        total = options.min(1) + cost
    path = [0]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return outline[path[:0:-1]]


@MODELS.register_module()
class ASM(ShapeModel):
    """A PCA of outline landmarks. It is fitted in closed form, to the distinct shapes of one batch.

    Args:
        landmarks: The number of points on an outline.
        modes: The number of principal components.
        limit: The largest coefficient allowed, in standard deviations.
        iterations: Search steps at each of the three scales.
    """

    modes: torch.Tensor

    def __init__(
        self, landmarks: int = 96, modes: int = 30, limit: float = 3.0, iterations: int = 8
    ) -> None:
        super().__init__()
        self.limit, self.iterations = limit, iterations
        # A parameter, because the Runner must have one to build its optimiser.
        self.mean = nn.Parameter(torch.randn(2 * landmarks), requires_grad=False)
        # Each row is a component times its standard deviation.
        self.register_buffer('modes', torch.zeros(modes, 2 * landmarks))

    def train_step(self, data: Any, optim_wrapper: Any) -> dict[str, torch.Tensor]:
        return self(**self.data_preprocessor(data, True), mode='loss')

    def loss(self, shapes: torch.Tensor, indices: torch.Tensor) -> dict[str, torch.Tensor]:
        distinct = dict(zip(indices.tolist(), shapes.bool().cpu().numpy(), strict=True))
        masks = [mask for mask in distinct.values() if mask.any()]
        count = DENSITY * len(self.mean) // 2
        outlines = [outline_of(mask, count) for mask in masks]
        if len(outlines) < 2:
            raise InputError('ASM needs at least two shapes in its one batch: raise batch_size.')
        areas = np.stack([mask.ravel() for mask in masks]).astype(np.float32)
        mean = outlines[np.abs(areas - areas.mean(0)).sum(1).argmin()][::DENSITY]
        for _ in range(MATCHING_ROUNDS):
            found = [match(outline, mean) for outline in outlines]
            aligned = np.stack([moved_onto(each, mean) for each in found])
            # Averaging shrinks a shape, and a sum of small turns makes it drift.
            mean = moved_onto(aligned.mean(0), np.mean(found, axis=0))
            outlines = [np.polyval(similarity(each, mean), outline)
                        for each, outline in zip(found, outlines, strict=True)]  # fmt: skip
        pca = OnlinePCA(len(self.mean)).update(aligned.view(np.float64))
        variances, components = (each[..., ::-1] for each in np.linalg.eigh(pca.covariance))
        modes = (components * np.sqrt(variances.clip(0))).T[: len(self.modes)]
        self.mean.copy_(torch.from_numpy(pca.mean))
        self.modes.copy_(torch.from_numpy(modes))
        return dict(loss=torch.tensor(1 - np.square(modes).sum() / pca.total_variance))

    def search(self, mask: np.ndarray) -> np.ndarray:
        """Fit the model to the edges of a float mask, and return its landmarks."""
        mean, modes = (each.cpu().double().numpy() for each in (self.mean, self.modes))
        variances = np.square(modes).sum(1).clip(1e-9)
        points = own = mean.view(complex)
        for blur, reach in SEARCH_LEVELS:
            smooth = cv2.GaussianBlur(mask, (0, 0), blur)
            for _ in range(self.iterations):
                edges = _strongest_edges(smooth, points, reach)
                turn, shift = similarity(own, edges)
                weights = modes @ (((edges - shift) / turn).view(np.float64) - mean) / variances
                own = (mean + weights.clip(-self.limit, self.limit) @ modes).view(complex)
                points = moved_onto(own, edges)
        return points

    def denoise(self, noisy: torch.Tensor) -> torch.Tensor:
        """Fill the fitted outline at 4× resolution, since OpenCV also fills the pixels on it."""
        drawn = np.zeros((len(noisy), 4 * noisy.shape[1], 4 * noisy.shape[2]), np.uint8)
        for mask, canvas in zip(noisy.cpu().numpy(), drawn, strict=True):
            corners = 4 * self.search(mask).view(np.float64).reshape(-1, 2) + 1.5
            cv2.fillPoly(canvas, [np.rint(corners).astype(np.int32)], (1,))
        return torch.from_numpy(drawn).to(noisy) - 0.5


def _strongest_edges(mask: np.ndarray, points: np.ndarray, reach: int) -> np.ndarray:
    """Move each point along its normal to the steepest drop in the mask, preferring near ones."""
    tangents = np.roll(points, -1) - np.roll(points, 1)
    outward = 1j * tangents / np.abs(tangents).clip(1e-6)
    offsets = np.arange(-reach - 1, reach + 1.5, 0.5)
    places = (points[:, None] + outward[:, None] * offsets).astype(np.complex64)
    profiles = cv2.remap(mask, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR)
    middles = offsets[2:-2]
    drops = profiles[:, :-4] - profiles[:, 4:] - 0.1 * np.abs(middles) / reach
    return points + outward * middles[drops.argmax(1)]
