"""Running an MMDet model in PyTorch."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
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
from .prediction import Detections, Instance, RunLengths

# Up to this, a config's `score_thr` is for the tail of a precision-recall curve, and not for use.
AP_THRESHOLD = 0.05
# An object takes up about so many of the proposals that a config allows. If they may have run out,
# the image is run again with so many times as many.
CROWDED, RAISE = 8, 4


class DetectorBackend:
    """Its labels are 0 for the background, and else 1 + an object's class.

    Attributes:
        threshold: The least score of an object.
    """

    tiling, takes_rgb, sizes_itself = Tiling(), False, True
    steps: Callable[[np.ndarray], np.ndarray] | None = None

    def __init__(self, spec: ModelSpec, model: BaseModel) -> None:
        from ..datasets.instance_masks import SCORE_THRESHOLD

        self.spec, self.model = spec, model
        if not (classes := getattr(model, 'classes', None) or spec.classes):
            raise InputError('The checkpoint does not name its classes: use one that MMDet wrote.')
        self.classes = [BACKGROUND, *classes]
        test_cfg = spec.model.get('test_cfg') or {}
        given = (test_cfg.get('rcnn') or test_cfg).get('score_thr', 0)
        self.threshold = given if given > AP_THRESHOLD else SCORE_THRESHOLD
        self.threshold = getattr(model, 'score_thr', self.threshold)  # a two-step model's
        settings = (getattr(module, 'test_cfg', None) or {} for module in model.modules())
        with_nms = {id(each): each for each in settings if 'nms' in each}  # modules share them
        self._limits = [each for each in with_nms.values() if each.get('max_per_img', 0) > 0]
        with DefaultScope.overwrite_default_scope(spec.scope):
            self._pipeline = Compose([*spec.image_steps, spec.pipeline[-1]])

    def batch_size(self, size: Size) -> int:
        """A batch's padding would change what a detector finds."""
        return 1

    def run(self, images: Sequence[np.ndarray], size: Size) -> list[Detections]:
        return [self._detections(self.detect(image)) for image in images]

    def detect(self, image: np.ndarray) -> InstanceData:
        """Its objects, however many there are. The image is from `Predictor.scaled_input`."""
        found = self._detect(image)
        with ExitStack() as restoring:
            while any(CROWDED * len(found) > each['max_per_img'] for each in self._limits):
                for limits in self._limits:
                    restoring.callback(limits.update, dict(limits))
                    for key in {'nms_pre', 'max_per_img'} & set(limits):
                        limits[key] *= RAISE
                    if 'score_thr' in limits:  # a mask for each weak object would fill the memory
                        limits['score_thr'] = max(limits['score_thr'], self.threshold)
                earlier, found = found, self._detect(image)
                if len(found) <= len(earlier):
                    break
        return found

    @torch.no_grad()
    def _detect(self, image: np.ndarray) -> InstanceData:
        size = image.shape[:2]
        packed = cast(dict, self._pipeline(dict(img=image, img_shape=size, ori_shape=size)))
        packed['data_samples'].photo = image  # the second step crops it at full resolution
        [sample] = self.model.test_step({key: [value] for key, value in packed.items()})
        found = sample.pred_instances.cpu()
        return found[found.scores >= self.threshold]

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
