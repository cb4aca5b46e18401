"""The images with the lowest scores, kept as small pictures in memory that does not grow."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..shape.masks import resize, resize_labels, size_for_long_side

COUNT = 6
LONG_SIDE = 768
# RGB, from Okabe and Ito's colours, which stay apart under colour blindness.
ERROR_COLOURS = {'missed': (0, 158, 255), 'extra': (255, 94, 0), 'wrong class': (255, 228, 66)}


class Example(NamedTuple):
    """An image at its shown size: a JPEG of the network's input, and two label maps as PNGs."""

    score: float
    path: str
    photo: bytes
    truth: bytes
    predicted: bytes


class WorstImages:
    """Decides, as scores arrive, whether an image may be among the worst."""

    def __init__(self) -> None:
        self._lowest: list[float] = []

    def admits(self, score: float) -> bool:
        if math.isnan(score) or (len(self._lowest) == COUNT and score >= self._lowest[-1]):
            return False
        self._lowest = sorted([*self._lowest, score])[:COUNT]
        return True


def shrink(inputs: Any, truth: np.ndarray, predicted: np.ndarray) -> tuple[bytes, bytes, bytes]:
    """An `Example`'s three files. `inputs` is the (C, H, W) tensor that the pipeline packed."""
    size = size_for_long_side(truth.shape, min(max(truth.shape), LONG_SIDE))
    # Three bands are in BGR order, and any other number in their own.
    bands = [0, 1, 2] if len(inputs) == 3 else [min(band, len(inputs) - 1) for band in (2, 1, 0)]
    photo = inputs[bands].clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()
    maps = (_encode('.png', resize_labels(labels, size)) for labels in (truth, predicted))
    return _encode('.jpg', resize(photo, size)), *maps  # type: ignore[return-value]


def panels(example: Example, palette: np.ndarray, ignore_index: int) -> dict[str, bytes]:
    """JPEGs of the image, its annotation, the prediction and the errors.

    `palette` is (256, 3), RGB. With it, class 0 is drawn only if its colour is not black.
    """
    photo, truth, predicted = map(_decode, example[2:])
    counted = truth != ignore_index
    grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    errors, wrong = grey // 2, counted & (truth != predicted)
    errors[wrong] = ERROR_COLOURS['wrong class'][::-1]
    if not palette[0].any():
        errors[wrong & (predicted == 0)] = ERROR_COLOURS['missed'][::-1]
        errors[wrong & (truth == 0)] = ERROR_COLOURS['extra'][::-1]

    def painted(labels: np.ndarray, where: np.ndarray | bool) -> np.ndarray:
        colours = palette[labels][..., ::-1]
        drawn = (where & colours.any(axis=2))[..., None]
        return np.where(drawn, grey // 4 + colours // 4 * 3, grey // 2)

    pictures = {
        'Annotation': painted(truth, counted),
        'Prediction': painted(predicted, True),
        'Errors': errors,
    }
    return {'Image': example.photo} | {name: _encode('.jpg', p) for name, p in pictures.items()}


def _decode(data: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def _encode(suffix: str, pixels: np.ndarray) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] if suffix == '.jpg' else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()
