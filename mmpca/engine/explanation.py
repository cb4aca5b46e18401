"""The coefficients behind one prediction, with all that it takes to decode them again."""

from dataclasses import dataclass

import numpy as np
import torch

from ..models import PCADecodeHead
from ..models.gated_head import GatedPCAHead
from ..models.inference import network_input, windows_of
from ..shape import ShapeBasis
from ..utils.errors import InputError
from ..utils.precision import autocast
from .predictor import Predictor


@dataclass(frozen=True)
class Explanation:
    """
    Attributes:
        photo: RGB, at its own size.
        coefficients: (shapes, Q, h, w).
        size: The (height, width) of the decoded pixels that lie on the photo.
        labels: The prediction, at the photo's size.
        names: A name for each class, and `palette` an RGB colour.
    """

    photo: np.ndarray
    coefficients: np.ndarray
    basis: ShapeBasis
    size: tuple[int, int]
    labels: np.ndarray
    names: list[str]
    palette: np.ndarray


def has_coefficients(model: torch.nn.Module) -> bool:
    head = getattr(model, 'decode_head', None)
    return isinstance(head, PCADecodeHead) and not isinstance(head, GatedPCAHead)


def explain(predictor: Predictor, photo: np.ndarray) -> Explanation:
    model = predictor.model
    head = getattr(model, 'decode_head', None)
    if not isinstance(head, PCADecodeHead):
        raise InputError('This model has no coefficients to show: give one with a PCADecodeHead.')
    if isinstance(head, GatedPCAHead):
        raise InputError('The page cannot show the gates of a GatedPCAHead: give another model.')
    prepared = predictor.prepare(photo)
    padded = None
    if prepared.input is not None:
        padded = network_input(model, torch.from_numpy(prepared.input)[None])
    if padded is None or windows_of(model, padded.shape[2:]):
        raise InputError(
            'This image takes several sliding windows, which have no one grid: crop it, or add '
            '--cfg-options model.test_cfg.mode=whole.'
        )
    with torch.no_grad(), autocast(model):
        [predicted] = head.coefficients(model.extract_feat(padded), tuple(padded.shape[2:]))
    coefficients, size = predicted.cpu().numpy(), np.array(prepared.input.shape[:2])
    if not head.basis.shared:  # it is stretched over the padded input
        decoded = np.array(coefficients.shape[2:]) * head.basis.patch_size
        size = np.ceil(size * decoded / padded.shape[2:]).astype(int)
    return Explanation(
        predictor.coding.preview(photo),
        coefficients,
        ShapeBasis(head.basis.mean.cpu(), head.basis.components.cpu()),
        (int(size[0]), int(size[1])),
        predictor(photo),
        predictor.classes,
        predictor.palette,
    )
