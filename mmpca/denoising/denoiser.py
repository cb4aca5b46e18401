"""A trained denoiser, ready for masks of any size and position."""

import math
from collections.abc import Sequence

import numpy as np
from mmengine.config import Config

from ..engine.predictor import Predictor
from ..modelfile.checkpoint import CheckpointSource
from ..shape.alignment import ALIGNED_SCALE, ALIGNED_SIZE, centre_and_spread
from ..shape.crops import Square
from ..shape.masks import as_binary, resize_labels, resize_mask, size_for_long_side
from ..utils.config_parts import InputKind, dataset_of, input_kind
from ..utils.errors import InputError
from .scenes import UNALIGNED_SIDE
from .transforms import as_photo

# A frame is this much larger than its shape, and is used if it is at most this share of the mask.
FRAME_MARGIN, LARGEST_FRAME = 1.3, 0.7
# This share of the foreground, at each side, may be stray pixels far from the shape.
STRAY_SHARE = 0.002


class Denoiser:
    """Maps noisy boolean masks, of one shape each, to clean ones of the same size."""

    def __init__(
        self, config: Config, checkpoint: CheckpointSource | None, device: str | None = None
    ) -> None:
        if input_kind(config) is InputKind.IMAGE_AND_MASK:
            raise InputError(
                'This denoiser mends a mask by its photo, which `mmpca denoise` takes: add '
                '--photos FOLDER.'
            )
        if input_kind(config) is not InputKind.MASK:
            raise InputError(
                f'{config.filename or "This model"} is no denoiser, as it does not test on a '
                'DenoisingDataset: give one such as denoise_pcaunet-gated_r18_horse_all.'
            )
        self.aligned = dataset_of(config, 'test').get('aligned', False)
        self.predictor = Predictor(config, checkpoint, device)

    def __call__(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each is framed as the training shapes were: by its foreground, then by the result."""
        masks = list(map(as_binary, masks))
        frames = [self._frame(mask) for mask in masks]
        results = self._in_frames(masks, frames)
        for index, (mask, first) in enumerate(zip(masks, frames, strict=True)):
            second = self._frame(results[index])
            before = first.side if first else max(mask.shape)
            if second and (self.aligned or second.side < LARGEST_FRAME * before):
                [results[index]] = self._in_frames([mask], [second])
        return results

    def as_framed(self, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For masks that are aligned already, or that their shapes fill."""
        side = ALIGNED_SIZE if self.aligned else UNALIGNED_SIDE
        views = [resize_mask(mask, size_for_long_side(mask.shape, side)) for mask in masks]
        inferred = self.predictor.infer([self.predictor.prepare(as_photo(v)) for v in views])
        return [
            # Nothing comes of nothing, whatever a shape model would imagine there.
            (resize_labels(self.predictor.finish(each, mask.shape).labels, mask.shape) > 0)
            & mask.any()
            for mask, each in zip(masks, inferred, strict=True)
        ]

    def _frame(self, mask: np.ndarray) -> Square | None:
        """None stands for the whole mask."""
        if not mask.any():
            return None
        if self.aligned:
            (x, y), spread = centre_and_spread(mask)
            reach = spread * ALIGNED_SIZE / ALIGNED_SCALE / 2
            return Square.around((x - reach, y - reach, x + reach, y + reach))
        (left, right), (top, bottom) = (_extent(mask.sum(axis)) for axis in (0, 1))
        side = math.ceil(FRAME_MARGIN * max(right - left, bottom - top))
        if side > LARGEST_FRAME * max(mask.shape):
            return None
        return Square((left + right - side) // 2, (top + bottom - side) // 2, side)

    def _in_frames(
        self, masks: Sequence[np.ndarray], frames: Sequence[Square | None]
    ) -> list[np.ndarray]:
        views = [
            frame.crop(mask.view(np.uint8), frame.side).view(bool) if frame else mask
            for mask, frame in zip(masks, frames, strict=True)
        ]
        results = self.as_framed(views)
        for index, (mask, frame) in enumerate(zip(masks, frames, strict=True)):
            if frame:
                inside, results[index] = results[index], np.zeros(mask.shape, bool)
                frame.paste(inside.view(np.uint8), results[index])
        return results


def _extent(counts: np.ndarray) -> tuple[int, int]:
    """The first row or column of the shape, and the one after its last."""
    shares = counts.cumsum() / counts.sum()
    first, last = np.searchsorted(shares, (STRAY_SHARE, 1 - STRAY_SHARE)).tolist()
    return first, last + 1
