"""Choosing the unlabelled images that a model is least sure of."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..datasets.fingerprints import find_copies, fingerprint_of
from ..datasets.images import read_header, read_image
from .predictor import Predictor

# An image is judged by this share of its pixels, the most doubtful ones.
DOUBTFUL_SHARE = 0.2


class Candidate(NamedTuple):
    path: Path
    uncertainty: float
    fingerprint: str


def uncertainty(confidence: np.ndarray) -> float:
    """From 0 to 1, for a map of the predicted class's probability, which is NaN without data."""
    values = np.nan_to_num(confidence[::3, ::3], nan=1).ravel()
    count = int(DOUBTFUL_SHARE * values.size)
    return 1 - float(np.partition(values, count)[: count + 1].mean())


def candidate_of(predictor: Predictor, path: Path) -> Candidate:
    """The first slice of a stack stands for it."""
    image = read_image(path, predictor.coding.pages_of(path)[0])
    [inferred] = predictor.infer([predictor.prepare(image, path, header=read_header(path))])
    digest = hashlib.sha256(image.pixels.tobytes()).hexdigest()
    doubt = uncertainty(predictor.finish(inferred).confidence)
    return Candidate(path, doubt, fingerprint_of(image.pixels, digest))


def most_uncertain(candidates: Sequence[Candidate], count: int, known: Sequence[str]) -> list[Path]:
    """An image comes last if it looks like one that is chosen, or that the model was trained on.

    `known` holds the fingerprints of the latter. Without this, one video would fill the list.
    """
    ranked = sorted(candidates, key=lambda each: -each.uncertainty)
    left = _unlike(ranked, known)
    chosen: list[Path] = []
    while left and len(chosen) < count:
        chosen.append(left[0].path)
        left = _unlike(left[1:], [left[0].fingerprint])
    return list(dict.fromkeys([*chosen, *(each.path for each in ranked)]))[:count]


def _unlike(candidates: Sequence[Candidate], fingerprints: Sequence[str]) -> list[Candidate]:
    copies = find_copies([each.fingerprint for each in candidates], fingerprints)
    return [each for each, copy in zip(candidates, copies, strict=True) if copy is None]
