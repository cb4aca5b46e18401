"""A trained MMDet model, ready for photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.config import Config

from ..config_files import is_for_mmdet
from ..datasets.images import swap_red_and_blue
from ..datasets.instance_masks import SCORE_THRESHOLD, encode_mask, predicted_label_map
from ..errors import InputError
from .predictor import Predictor


class Found(NamedTuple):
    labels: np.ndarray
    instances: list[dict[str, Any]]


class Detector(Predictor):
    """Its labels are 0 for the background, and else 1 + an object's class."""

    def __init__(
        self, config: Config, checkpoint: str | Path | None, device: str | None = None
    ) -> None:
        super().__init__(config, checkpoint, device)
        self.classes = self._classes(self.model)

    def detect(self, photo: np.ndarray) -> Any:
        """The photo's `DetDataSample`."""
        return self._detect(self.prepare(photo))

    def prepare(self, photo: np.ndarray) -> dict[str, Any]:
        prepared = super().prepare(photo)
        # The second step crops the photo at full resolution.
        prepared['data_samples'].photo = swap_red_and_blue(photo)
        return prepared

    def infer(self, prepared: Sequence[dict[str, Any]]) -> list[Any]:
        """One at a time, because a batch's padding would change what a detector finds."""
        return [self._found(self._detect(packed)) for packed in prepared]

    def labels(self, found: Any, shape: tuple[int, ...]) -> np.ndarray:
        return found.labels

    def _palette(self, model: Any) -> np.ndarray:
        return self._random_palette(len(self._classes(model)) + 1)

    @staticmethod
    def _classes(model: Any) -> list[str]:
        classes = getattr(model, 'classes', None) or model.dataset_meta.get('classes')
        if not classes:
            raise InputError('The checkpoint does not name its classes: use one that MMDet wrote.')
        return list(classes)

    @torch.no_grad()
    def _detect(self, packed: dict[str, Any]) -> Any:
        return self.model.test_step({key: [value] for key, value in packed.items()})[0]

    def _found(self, sample: Any) -> Found:
        labels, found = predicted_label_map(sample), sample.pred_instances.cpu()
        if 'pred_mask' not in sample:
            found = found[found.scores >= SCORE_THRESHOLD]
        instances = [
            {
                'class': self.classes[label],
                'score': score,
                'bbox': [left, top, right - left, bottom - top],
                'segmentation': encode_mask(mask.numpy()),
            }
            for label, score, (left, top, right, bottom), mask in zip(
                *(column.tolist() for column in (found.labels, found.scores, found.bboxes)),
                found.masks,
                strict=True,
            )
        ]
        return Found(labels.astype(np.uint8), instances)


def predictor_for(
    config: Config, checkpoint: str | Path | None, device: str | None = None
) -> Predictor:
    return (Detector if is_for_mmdet(config) else Predictor)(config, checkpoint, device)
