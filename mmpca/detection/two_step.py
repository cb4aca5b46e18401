"""A detector finds boxes, and a segmentor finds the shape in each (paper, §2.4)."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample, OptSampleList, SampleList
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmseg.registry import MODELS as SEG_MODELS

from ..datasets.image_coding import ImageCoding
from ..datasets.images import read_pixels
from ..datasets.instance_masks import SCORE_THRESHOLD, label_map
from ..models.inference import network_input, scores_of, takes_rgb
from ..shape.crops import Square
from ..utils.config_parts import Part
from ..utils.errors import InputError, first_few
from ..utils.precision import full_precision


@MODELS.register_module()
class TwoStepSegmentor(BaseModel):
    """Gives each sample `pred_instances` with masks, and `pred_mask`, their `label_map`.

    Args:
        detector: The config of any MMDet detector.
        segmentor: The config of an MMSeg model of two classes, trained on crops.
        classes: The names of the detector's classes to keep, in the order of their new labels.
        score_thr: Boxes with a lower score are dropped.
        crop_size: The side of the crops, as in training.
        chunk_size: How many crops go through the segmentor at once.
        margin: Enlarges each crop by this share, for boxes that cut their objects short.
        true_boxes: Take the annotations' boxes instead, to see what the detector costs.
    """

    checkpoint_advice = 'make one from those of the two steps, with `mmpca join`'

    def __init__(
        self,
        detector: Part,
        segmentor: Part,
        classes: Sequence[str] | None = None,
        score_thr: float = SCORE_THRESHOLD,
        crop_size: int = 256,
        chunk_size: int = 8,
        true_boxes: bool = False,
        margin: float = 0.05,
    ) -> None:
        first = MODELS.build({**detector, '_scope_': 'mmdet'})
        super().__init__(data_preprocessor=first.data_preprocessor)
        self.detector = first
        self.segmentor = SEG_MODELS.build({**segmentor, '_scope_': 'mmseg'})
        if self.segmentor.out_channels != 2 or chunk_size < 1:
            raise InputError(
                'TwoStepSegmentor needs a positive chunk_size, and a segmentor with two output '
                'channels: the background and the object.'
            )
        self.classes = [classes] if isinstance(classes, str) else classes
        self.score_thr = score_thr
        self.crop_size = crop_size
        self.chunk_size = chunk_size
        self.true_boxes = true_boxes
        self.margin = margin
        # Whatever loads the checkpoint sets this. It names the detector's classes.
        self.dataset_meta: dict[str, Any] = {}

    def forward(
        self, inputs: torch.Tensor, data_samples: OptSampleList = None, mode: str = 'tensor'
    ) -> SampleList:
        if mode != 'predict':
            raise InputError(
                'TwoStepSegmentor only predicts: train its detector and its segmentor each by its '
                'own config, and then run `mmpca join`.'
            )
        if self.true_boxes:
            found = [_true_instances(sample) for sample in data_samples]
        else:
            # Many detectors cannot run in half precision.
            with full_precision(inputs.device):
                data_samples = self.detector(inputs, data_samples, mode='predict')
            found = [self._keep(sample.pred_instances) for sample in data_samples]
        coding = ImageCoding(**self.dataset_meta.get('photo_coding', {}))
        images = [_image_of(sample, coding) for sample in data_samples]
        all_masks = self.segment(images, [each.bboxes.tolist() for each in found])
        for sample, instances, masks in zip(data_samples, found, all_masks, strict=True):
            instances.masks = torch.from_numpy(masks).to(instances.scores.device)
            sample.pred_instances = instances
            ranks = instances.labels.tolist(), instances.scores.tolist()
            merged = torch.from_numpy(label_map(masks.shape[1:], masks, *ranks))
            sample.pred_mask = merged.to(instances.scores.device)
        return data_samples

    def segment(
        self, images: Sequence[np.ndarray], boxes: Sequence[Sequence[Sequence[float]]]
    ) -> list[np.ndarray]:
        """For each BGR image, the (boxes, H, W) masks of its (left, top, right, bottom) boxes."""
        all_masks = [
            np.zeros((len(each), *image.shape[:2]), bool)
            for image, each in zip(images, boxes, strict=True)
        ]
        jobs: Iterator[tuple[np.ndarray, Square, np.ndarray]] = (
            (image, Square.around(box, self.margin), mask)
            for image, each, masks in zip(images, boxes, all_masks, strict=True)
            for box, mask in zip(each, masks, strict=True)
        )
        while chunk := list(islice(jobs, self.chunk_size)):
            crops = [square.crop(image, self.crop_size) for image, square, _ in chunk]
            for (_, square, mask), scores in zip(chunk, self._scores(crops), strict=True):
                square.paste(scores, mask)
        return all_masks

    def kept_labels(self) -> list[int] | None:
        """The detector's label for each of `classes`, or None if all are kept."""
        if not self.classes:
            return None
        known = list(self.dataset_meta.get('classes') or [])
        if unknown := [name for name in self.classes if name not in known]:
            raise InputError(
                f'The detector has no class {first_few(unknown)}: its checkpoint names '
                f'{first_few(known, 10) or "none"}. Correct model.classes.'
            )
        return [known.index(name) for name in self.classes]

    def _keep(self, instances: InstanceData) -> InstanceData:
        instances = instances[instances.scores >= self.score_thr]
        if (kept := self.kept_labels()) is not None:
            rows, labels = (instances.labels[:, None] == instances.labels.new(kept)).nonzero().T
            instances = instances[rows]
            instances.labels = labels
        return instances

    def _scores(self, crops: list[np.ndarray]) -> np.ndarray:
        """Positive on the object."""
        images = torch.from_numpy(np.stack(crops))
        if takes_rgb(self.segmentor) and images.shape[3] == 3:
            images = images.flip(3)
        sizes: Any = [crop.shape[:2] for crop in crops]
        results = scores_of(self.segmentor, network_input(self.segmentor, images), sizes)
        return np.concatenate([scores.planes() for scores in results])


def _image_of(sample: DetDataSample, coding: ImageCoding) -> np.ndarray:
    """At full resolution, which the detector's input has lost."""
    if 'photo' in sample:
        return sample.pop('photo')
    if not sample.get('img_path'):
        raise InputError('TwoStepSegmentor crops the image itself: give its path, not an array.')
    return coding.encode(read_pixels(sample.img_path, sample.get('page')), sample.img_path)


def _true_instances(sample: DetDataSample) -> InstanceData:
    if 'bboxes' not in sample.gt_instances:
        raise InputError('true_boxes needs annotations: use it only with `mmpca test`.')
    boxes, labels = sample.gt_instances.bboxes, sample.gt_instances.labels
    return InstanceData(bboxes=boxes, labels=labels, scores=boxes.new_ones(len(boxes)))
