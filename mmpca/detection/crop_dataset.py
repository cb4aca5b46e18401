"""Square crops of single objects, on which MMSeg trains the second step."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from mmcv.transforms import BaseTransform
from mmengine.dataset import BaseDataset
from mmseg.registry import DATASETS, TRANSFORMS

from ..datasets.images import read_photo
from ..datasets.instance_masks import Record, decode_mask, objects_in
from ..datasets.shape_sources import Shape
from ..datasets.transforms import crop_sample, own_pipeline
from ..engine.detector import DetectorBackend
from ..engine.predictor import Predictor
from ..utils.config_files import read_config
from ..utils.config_parts import Part
from ..utils.palette import BINARY_PALETTE
from ..utils.progress import progress

MATCHING_IOU = 0.5


@DATASETS.register_module()
class InstanceCropDataset(BaseDataset):
    """A sample for each object of an MMDet data set, for `CropInstance` to cut out.

    Args:
        instances: The config of that data set.
        detector: `dict(config=…, checkpoint=…)`, to use that detector's boxes. An object that it
            misses keeps its true box.
        **kwargs: `pipeline` and the rest of MMEngine's `BaseDataset`.
    """

    METAINFO = dict(classes=['background', 'object'], palette=BINARY_PALETTE)

    def __init__(
        self,
        instances: Part,
        detector: dict[str, str] | None = None,
        pipeline: Sequence[Part] = (),
        **kwargs: Any,
    ) -> None:
        self.instances, self.detector = instances, detector
        super().__init__(pipeline=own_pipeline(pipeline), **kwargs)

    def load_data_list(self) -> list[Record]:
        source = DATASETS.build({**self.instances, '_scope_': 'mmdet'})
        photo_coding = self._metainfo['photo_coding'] = source.metainfo.get('photo_coding', {})
        records = [source.get_data_info(index) for index in range(len(source))]
        records = list(filter(objects_in, records))
        if self.detector:
            detector = Predictor(read_config(self.detector['config']), self.detector['checkpoint'])
            cast(DetectorBackend, detector.backend).threshold = 0
            for record in progress(records, 'Detecting', len(records)):
                _adopt_detected_boxes(record, detector)
        return [
            dict(
                img_path=record['img_path'],
                page=record.get('page'),
                photo_coding=photo_coding,
                mask_size=(record['height'], record['width']),
                mask=instance['mask'],
                box=instance['bbox'],
            )
            for record in records
            for instance in objects_in(record)
        ]

    def object_shapes(self, index: int) -> list[Shape]:
        """The sample's one object, to fit a basis to."""
        sample = self.get_data_info(index)
        mask = decode_mask(sample['mask'], sample['mask_size'])
        return [Shape(sample['img_path'], 'object', mask)]


def _adopt_detected_boxes(record: Record, detector: Predictor) -> None:
    from torchvision.ops import box_iou  # slow to import, and every data set loads this module

    image = read_photo(record['img_path'], record.get('page'))
    found = cast(DetectorBackend, detector.backend).detect(
        detector.scaled_input(image, record['img_path'])
    )
    for instance in objects_in(record):
        matching = box_iou(torch.tensor([instance['bbox']]), found.bboxes)[0] >= MATCHING_IOU
        if matching.any():  # the surest, not the closest, as it will be without the truth
            instance['bbox'] = found.bboxes[(found.scores * matching).argmax()].tolist()


@TRANSFORMS.register_module()
class CropInstance(BaseTransform):
    """Cut the square around a sample's box out of its image, with its own object as the label.

    Args:
        size: The crop's side, in pixels.
        jitter: Each side of the box first moves at random, by up to this share of the box.
    """

    def __init__(self, size: int = 256, jitter: float = 0.0) -> None:
        self.size = size
        self.jitter = jitter

    def transform(self, results: Record) -> Record:
        mask = decode_mask(results['mask'], results['mask_size'])
        return crop_sample(results, mask, results['box'], self.size, self.jitter)
