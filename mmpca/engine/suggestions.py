"""Choosing the unlabelled images that best represent their folder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from ..datasets.images import read_pixels
from ..models.inference import network_input
from ..models.precision import autocast
from .inputs import middle_of
from .predictor import Predictor

# Of a larger image, the middle stands for it.
MAX_SIDE = 768
# Each image is compared with at most this many, so that time grows only with their number.
MAX_COVERED = 2000


@torch.no_grad()
def summary_of(predictor: Predictor, path: Path) -> torch.Tensor:
    """The mean of the backbone's deepest features."""
    image = predictor.scaled_input(read_pixels(path, predictor.coding.pages_of(path)[0]), path)
    middle = torch.from_numpy(middle_of(image, MAX_SIDE)[None])
    with autocast(predictor.model):
        levels = predictor.model.extract_feat(network_input(predictor.model, middle))
    return max(levels, key=lambda level: level.shape[1]).float().mean((0, 2, 3)).cpu()


def most_typical(summaries: Iterable[torch.Tensor], count: int) -> list[int]:
    """Each next image is the one that best stands for those that the earlier ones do not."""
    points = torch.stack(list(summaries))
    points = F.normalize(points - points.mean(0))
    likeness = points @ points[:: -(-len(points) // MAX_COVERED)].T
    covered, chosen = torch.full_like(likeness[0], -1), []  # type: ignore[var-annotated]
    for _ in range(min(count, len(points))):
        gains = (likeness - covered).clamp_(min=0).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        covered = torch.maximum(covered, likeness[chosen[-1]])
    return chosen
