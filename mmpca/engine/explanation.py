"""The coefficients behind one prediction, with all that it takes to decode them again."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..datasets.images import read_pixels
from ..models import PCADecodeHead
from ..models.gated_head import GatedPCAHead
from ..models.inference import network_input
from ..shape.basis import THRESHOLD
from ..shape.labels import Size
from ..shape.scores import Decoder, Scores
from ..utils.errors import InputError
from ..utils.precision import autocast
from .prediction import Prediction, Prepared
from .predictor import Predictor


@dataclass(frozen=True)
class Patches:
    """A patch's logits are `offset` plus its coefficients times `components`.

    Attributes:
        output: The network's (C, h, w), in which `decoder` finds the coefficients.
        components, offset: (Q, D) and (D,). A grid basis has them for each patch: (h, w, ...).
        size: The (height, width) of the decoded pixels that lie on the image.
    """

    output: np.ndarray
    decoder: Decoder
    components: np.ndarray
    offset: np.ndarray
    size: Size

    @property
    def side(self) -> int:
        return math.isqrt(self.offset.shape[-1])

    def coefficients(
        self, box: tuple[slice, slice] = np.s_[:, :], shapes: slice = slice(None)
    ) -> np.ndarray:
        """(shapes, Q, h, w), for these rows and columns of patches."""
        output = self.output[(slice(None), *box)]
        size = output.shape[1] * self.side, output.shape[2] * self.side
        return Scores(output, size, self.decoder).coefficients(shapes)


@dataclass(frozen=True)
class Explanation:
    """`image` is RGB, and `palette` has an RGB colour for each of the `classes`."""

    image: np.ndarray
    prediction: Prediction
    patches: Patches
    classes: list[str]
    palette: np.ndarray


def has_coefficients(model: torch.nn.Module) -> bool:
    head = getattr(model, 'decode_head', None)
    return isinstance(head, PCADecodeHead) and not isinstance(head, GatedPCAHead)


def explain(predictor: Predictor, path: Path) -> Explanation:
    if not has_coefficients(predictor.model):
        raise InputError(
            'This model has no coefficients that decode to its masks: give an MMSeg model with a '
            'PCADecodeHead that is not gated.'
        )
    prepared = predictor.prepare(path)
    prediction = predictor.finish(predictor.infer([prepared])[0])
    scores = prediction.scores
    assert isinstance(scores, Scores)
    decoder = scores.decoder
    if decoder.components is None or decoder.offset is None:
        patches = _on_own_grid(predictor, prepared)
    else:
        patches = Patches(scores.output, decoder, decoder.components, decoder.offset, scores.size)
    image = predictor.coding.preview(read_pixels(path))
    return Explanation(image, prediction, patches, predictor.classes, predictor.palette)


@torch.no_grad()
def _on_own_grid(predictor: Predictor, prepared: Prepared) -> Patches:
    """For a grid basis, which is stretched over the padded input."""
    model, tiling = predictor.model, predictor.backend.tiling
    padded, head = tiling.padded(prepared.input_size), model.decode_head
    if prepared.input is None or tiling.spans(padded):
        raise InputError('A grid basis has no one grid over several tiles: crop the image.')
    inputs = network_input(model, torch.from_numpy(prepared.input)[None], padded)
    with autocast(model):
        output = head.coefficients(model.extract_feat(inputs), padded)[0].flatten(0, 1)
    decoded = np.array(output.shape[1:]) * head.basis.patch_size
    height, width = np.ceil(prepared.input_size * decoded / padded).astype(int).tolist()
    arrays = head.alpha * head.basis.components, head.alpha * (head.basis.mean - THRESHOLD)
    components, offset = (each.cpu().numpy() for each in arrays)
    decoder = Decoder(head.num_shapes)
    return Patches(output.cpu().numpy(), decoder, components, offset, (height, width))
