"""Running an MMDet model in PyTorch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.model import BaseModel
from mmengine.registry import DefaultScope

from ..modelfile.spec import ModelSpec
from ..shape.labels import Size
from ..shape.tiles import Tiling
from ..utils.classes import BACKGROUND
from ..utils.errors import InputError
from .prediction import Detections

if TYPE_CHECKING:
    from mmdet.structures import DetDataSample

# Up to this, a config's `score_thr` is for the tail of a precision-recall curve, and not for use.
AP_THRESHOLD = 0.05


class DetectorBackend:
    """Its labels are 0 for the background, and else 1 + an object's class.

    Attributes:
        threshold: The least score of an object. A two-step model has its own `score_thr` instead.
    """

    tiling, takes_rgb, steps, sizes_itself = Tiling(), False, None, True

    def __init__(self, spec: ModelSpec, model: BaseModel) -> None:
        from ..datasets.instance_masks import SCORE_THRESHOLD

        self.spec, self.model = spec, model
        if not (classes := getattr(model, 'classes', None) or spec.classes):
            raise InputError('The checkpoint does not name its classes: use one that MMDet wrote.')
        self.classes = [BACKGROUND, *classes]
        test_cfg = spec.model.get('test_cfg') or {}
        given = (test_cfg.get('rcnn') or test_cfg).get('score_thr', 0)
        self.threshold = given if given > AP_THRESHOLD else SCORE_THRESHOLD
        with DefaultScope.overwrite_default_scope(spec.scope):
            self._pipeline = Compose([*spec.image_steps, spec.pipeline[-1]])

    def batch_size(self, size: Size) -> int:
        """A batch's padding would change what a detector finds."""
        return 1

    def run(self, images: Sequence[np.ndarray], size: Size) -> list[Detections]:
        return [self._detections(self.detect(image)) for image in images]

    @torch.no_grad()
    def detect(self, image: np.ndarray) -> 'DetDataSample':
        """For an image from `Predictor.scaled_input`."""
        size = image.shape[:2]
        packed: Any = self._pipeline(dict(img=image, img_shape=size, ori_shape=size))
        packed['data_samples'].photo = image  # the second step crops it at full resolution
        return self.model.test_step({key: [value] for key, value in packed.items()})[0]

    def _detections(self, sample: 'DetDataSample') -> Detections:
        from ..datasets.instance_masks import encode_mask, label_map

        found = sample.pred_instances.cpu()
        if 'masks' not in found:
            raise InputError(
                'This detector finds boxes, but no masks: join it to a segmentor with `mmpca join`.'
            )
        if 'pred_mask' not in sample:
            found = found[found.scores >= self.threshold]
        masks, labels, scores = found.masks.numpy(), found.labels.tolist(), found.scores.tolist()
        instances = [
            {
                'class': self.classes[label + 1],
                'score': score,
                'bbox': [left, top, right - left, bottom - top],
                'segmentation': encode_mask(mask),
            }
            for label, score, (left, top, right, bottom), mask in zip(
                labels, scores, found.bboxes.tolist(), masks, strict=True
            )
        ]
        merged = label_map(sample.ori_shape[:2], masks, labels, scores).astype(np.uint8)
        return Detections(merged, instances, len(self.classes))


def predictor_for(config: Any, checkpoint: Any, device: Any = None) -> Any:  # SHIM
    from .predictor import Predictor

    predictor = Predictor(config, checkpoint, device)
    predictor.detect = lambda image: predictor.backend.detect(predictor.scaled_input(image, ''))
    return predictor


Detector = predictor_for  # SHIM
