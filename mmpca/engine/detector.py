"""Running an MMDet model in PyTorch."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.model import BaseModel
from mmengine.registry import DefaultScope
from mmengine.structures import InstanceData

from ..modelfile.spec import ModelSpec
from ..shape.labels import Size
from ..shape.tiles import Tiling
from ..utils.classes import BACKGROUND
from ..utils.errors import InputError
from .detector_limits import least_score, without_limits
from .prediction import Detections, Instance, RunLengths


class DetectorBackend:
    """Its labels are 0 for the background, and else 1 + an object's class.

    Attributes:
        threshold: The least score of an object.
    """

    tiling, takes_rgb, sizes_itself = Tiling(), False, True
    steps: Callable[[np.ndarray], np.ndarray] | None = None

    def __init__(self, spec: ModelSpec, model: BaseModel) -> None:
        self.spec, self.model = spec, model
        if not (classes := getattr(model, 'classes', None) or spec.classes):
            raise InputError('The checkpoint does not name its classes: use one that MMDet wrote.')
        self.classes = [BACKGROUND, *classes]
        self.threshold = least_score(model)
        with DefaultScope.overwrite_default_scope(spec.scope):
            self._pipeline = Compose([*spec.image_steps, spec.pipeline[-1]])

    def batch_size(self, size: Size) -> int:
        """A batch's padding would change what a detector finds."""
        return 1

    def run(self, images: Sequence[np.ndarray], size: Size) -> list[Detections]:
        return [self._detections(self.detect(image)) for image in images]

    def detect(self, image: np.ndarray) -> InstanceData:
        """Its objects, however many there are. The image is from `Predictor.scaled_input`."""
        [sample] = without_limits(self.model, lambda: self._step(image), self.threshold)
        found = sample.pred_instances.cpu()
        return found[found.scores >= self.threshold]

    @torch.no_grad()
    def _step(self, image: np.ndarray) -> list:
        size = image.shape[:2]
        packed = cast(dict, self._pipeline(dict(img=image, img_shape=size, ori_shape=size)))
        packed['data_samples'].photo = image  # the second step crops it at full resolution
        return self.model.test_step({key: [value] for key, value in packed.items()})

    def _detections(self, found: InstanceData) -> Detections:
        from ..datasets.masks.regions import encode_mask

        if 'masks' not in found:
            raise InputError(
                'This detector finds boxes, but no masks: join it to a segmentor with `mmpca join`.'
            )
        columns = (each.tolist() for each in (found.labels, found.scores, found.bboxes))
        instances: list[Instance] = [
            {
                'class': self.classes[label + 1],
                'score': score,
                'bbox': [left, top, right - left, bottom - top],
                'segmentation': cast(RunLengths, encode_mask(mask)),
            }
            for label, score, (left, top, right, bottom), mask in zip(
                *columns, found.masks.numpy(), strict=True
            )
        ]
        return Detections(instances, self.classes, self.threshold)
