"""Deciding which way up annotations are, for images with an EXIF rotation."""

from collections.abc import Iterable, Sequence

from ...utils.errors import InputError
from ..image_coding import ImageSummary

MAX_ASPECT_DIFFERENCE = 0.02
FRAMES = ('upright', 'stored')


def allowed_frames(mask_frame: str) -> Sequence[str]:
    if mask_frame not in ('auto', *FRAMES):
        raise InputError(
            f"mask_frame={mask_frame!r} is unknown: use 'auto', 'upright' or 'stored'."
        )
    return FRAMES if mask_frame == 'auto' else (mask_frame,)


def size_in_frame(image: ImageSummary, frame: str) -> tuple[int, int]:
    height, width = image.size
    return (width, height) if frame == 'stored' and image.orientation >= 5 else (height, width)


def same_aspect(first: Sequence[float], second: Sequence[float]) -> bool:
    ratio = first[0] * second[1] / (first[1] * second[0])
    return max(ratio, 1 / ratio) <= 1 + MAX_ASPECT_DIFFERENCE


def decide_frame(turned: Iterable[tuple[str, int, Sequence[str]]], default: str) -> str:
    """From each rotated image's path and orientation, and the frames that its annotation fits."""
    evidence: dict[str, str] = {}
    undecided = None
    for path, orientation, fitting in turned:
        if len(fitting) == 1:
            evidence.setdefault(fitting[0], path)
        elif fitting:
            undecided = undecided or f'{path} has EXIF orientation {orientation}'
    if len(evidence) > 1:
        raise InputError(
            f'The mask of {evidence["upright"]} follows its EXIF rotation, and that of '
            f'{evidence["stored"]} does not: save all masks one way.'
        )
    if undecided and not evidence:
        raise InputError(
            f"{undecided}, and its mask fits either way up: set mask_frame='upright' if it matches "
            "the image as viewers show it, or mask_frame='stored' if it matches the "
            'unrotated pixels.'
        )
    return next(iter(evidence), default)
