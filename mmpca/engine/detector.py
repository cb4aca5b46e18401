"""A trained MMDet model, ready for images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose

from ..datasets.instance_masks import (
    SCORE_THRESHOLD,
    decode_mask,
    encode_mask,
    predicted_label_map,
)
from ..modelfile.sources import CheckpointSource
from ..utils.config_files import is_for_mmdet
from ..utils.errors import InputError
from .inputs import ImageSource
from .prediction import Prediction, Prepared
from .predictor import Predictor


class Detector(Predictor):
    """Its labels are 0 for the background, and else 1 + an object's class."""

    def detect(self, image: ImageSource) -> Any:
        """The image's `DetDataSample`."""
        return self._detect(self.prepare(image).input)

    def infer(self, prepared: Sequence[Prepared]) -> list[Any]:
        """One at a time, because a batch's padding would change what a detector finds."""
        return [self._found(self._detect(each.input)) for each in prepared]

    def finish(self, found: Any, shape: tuple[int, ...]) -> Prediction:
        return found

    def scaled_input(self, pixels: np.ndarray, name: object) -> Any:
        image = self.coding.encode(pixels, name)
        sample = dict(img=image, img_shape=image.shape[:2], ori_shape=image.shape[:2])
        packed: Any = Compose([*self.steps, self.packing])(sample)
        packed['data_samples'].photo = image  # the second step crops it at full resolution
        return packed

    def _classes(self, model: Any) -> list[str]:
        classes = getattr(model, 'classes', None) or model.dataset_meta.get('classes')
        if not classes:
            raise InputError('The checkpoint does not name its classes: use one that MMDet wrote.')
        return ['background', *classes]

    def _palette(self, meta: dict[str, Any]) -> np.ndarray:
        return super()._palette({})  # MMDet's has no background

    @torch.no_grad()
    def _detect(self, packed: dict[str, Any]) -> Any:
        return self.model.test_step({key: [value] for key, value in packed.items()})[0]

    def _found(self, sample: Any) -> Prediction:
        labels, found = predicted_label_map(sample), sample.pred_instances.cpu()
        if 'pred_mask' not in sample:
            found = found[found.scores >= SCORE_THRESHOLD]
        instances = [
            {
                'class': self.classes[label + 1],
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
        labels = labels.astype(np.uint8)
        return Prediction(labels, lambda: self._probabilities(labels, instances), instances)

    def _probabilities(self, labels: np.ndarray, instances: list[dict[str, Any]]) -> np.ndarray:
        """The surest object at a pixel gives its score to its class, and the rest to class 0."""
        scores = np.zeros(labels.shape, np.float32)
        for each in sorted(instances, key=lambda each: each['score']):
            scores[decode_mask(each['segmentation'], labels.shape)] = each['score']
        probabilities = np.zeros((len(self.classes), *labels.shape), np.float32)
        np.put_along_axis(probabilities, labels[None].astype(np.intp), scores[None], 0)
        probabilities[0] = 1 - scores
        return probabilities


def predictor_for(
    config: Config, checkpoint: CheckpointSource | None, device: str | None = None
) -> Predictor:
    return (Detector if is_for_mmdet(config) else Predictor)(config, checkpoint, device)
