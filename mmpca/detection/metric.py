"""`ShapeIoUMetric` for MMDet's models."""

import numpy as np
from mmdet.registry import METRICS

from ..datasets.instance_masks import decode_mask, label_map, predicted_label_map
from ..datasets.masks.coding import IGNORE
from ..evaluation import ShapeIoUMetric
from ..utils.errors import InputError


@METRICS.register_module(name='ShapeIoUMetric')
class InstanceShapeIoUMetric(ShapeIoUMetric):
    """Merges an image's instances into one label map, as the paper does, and scores that.

    Crowds are left out.
    """

    def _num_labels(self, sample: dict) -> int:
        count = len((self.dataset_meta or {})['classes']) + 1
        if count > IGNORE:
            raise InputError(f'ShapeIoUMetric takes up to {IGNORE - 1} classes: use CocoMetric.')
        return count

    def _predicted(self, sample: dict) -> np.ndarray:
        return predicted_label_map(sample).astype(np.uint8)

    def _truth_in_sample(self, sample: dict) -> np.ndarray:
        if 'instances' not in sample:
            raise InputError("ShapeIoUMetric needs 'instances' in PackDetInputs' meta_keys.")
        size, instances = sample['ori_shape'][:2], sample['instances']
        masks = [decode_mask(each['mask'], size) for each in instances]
        labels = [IGNORE - 1 if each['ignore_flag'] else each['bbox_label'] for each in instances]
        # A small object lies in front of a large one more often than behind it.
        return label_map(size, masks, labels, [-mask.sum() for mask in masks]).astype(np.uint8)
