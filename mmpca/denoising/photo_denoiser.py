"""A trained denoiser that mends a mask by looking at its photo."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from mmengine.config import Config

from ..datasets.formats.pairing import File, pair_files
from ..engine.inputs import ImageSource, pixels_of
from ..engine.prediction import Prepared
from ..engine.predictor import Predictor
from ..modelfile.checkpoint import CheckpointSource
from ..shape.masks import as_binary, resize, resize_mask
from ..utils.config_parts import InputKind, inference_steps, input_kind, type_name
from ..utils.errors import InputError
from .mask_band import with_mask_band

# A pixel is changed only near one whose new label has this probability.
SURE = 0.9
MAX_STRETCH = 1.1


class PhotoDenoiser:
    """Maps a boolean mask and its photo to a mended mask of the same size."""

    def __init__(
        self, config: Config, checkpoint: CheckpointSource | None, device: str | None = None
    ) -> None:
        if input_kind(config) is not InputKind.IMAGE_AND_MASK:
            raise InputError('This model takes no images with its masks: leave out --photos.')
        config = copy.deepcopy(config)
        steps = inference_steps(config)
        steps[:] = [step for step in steps if type_name(step) != 'LoadNoisyMask']
        self.predictor = Predictor(config, checkpoint, device)

    def __call__(self, mask: np.ndarray, photo: ImageSource) -> np.ndarray:
        """Where the network changes nothing, the mask keeps its full detail."""
        mask, pixels = as_binary(mask), pixels_of(photo, self.predictor.coding)
        name = photo if isinstance(photo, str | os.PathLike) else 'The photo'
        _require_same_scene(mask.shape, pixels.shape, name)
        image = self.predictor.scaled_input(pixels, name)
        seen = resize_mask(mask, image.shape[:2])
        [inferred] = self.predictor.infer(
            [Prepared(seen.shape, with_mask_band(image, seen), None, name)]
        )
        foreground = self.predictor.finish(inferred).probabilities[1]
        changed = np.where(seen, 1 - foreground, foreground) > SURE
        near = cv2.dilate(changed.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        return np.where(resize_mask(near, mask.shape), resize(foreground, mask.shape) > 0.5, mask)


def photo_of_each(masks: Sequence[Path], photos: Sequence[Path]) -> dict[Path, Path]:
    """Paired by name, as in a data set. A mask with no photo is left out."""
    own = {mask.resolve() for mask in masks}  # they may lie in the photos' folder
    others = [photo for photo in photos if photo.resolve() not in own]
    pairs = pair_files(_files(others), _files(masks), None) if others else {}
    return {Path(mask.path): Path(photo.path) for photo, mask in pairs.items()}


def _files(paths: Sequence[Path]) -> list[File]:
    root = os.path.commonpath([path.absolute().parent for path in paths])
    return [File(str(path), None, os.path.relpath(path.parent, root), path.stem) for path in paths]


def _require_same_scene(mask: tuple[int, ...], photo: tuple[int, ...], name: object) -> None:
    stretch = mask[0] * photo[1] / (mask[1] * photo[0])
    if not 1 / MAX_STRETCH <= stretch <= MAX_STRETCH:
        raise InputError(
            f'{name} is {photo[1]}×{photo[0]}, but its mask is {mask[1]}×{mask[0]}: give a mask '
            'that covers the whole upright photo.'
        )
