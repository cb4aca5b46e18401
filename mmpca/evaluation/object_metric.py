"""The scores of a model that separates objects."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmseg.registry import METRICS

from ..datasets.masks.coding import IGNORE
from ..datasets.samples import labels_of
from ..objects.found import Objects
from ..objects.matching import Matches, mask_ap, match_objects
from ..shape.masks import resize_labels
from ..utils.errors import InputError
from .shape_metric import ImageResult, ShapeIoUMetric


@METRICS.register_module()
class ObjectMetric(ShapeIoUMetric):
    """Adds scores for the objects to those of `ShapeIoUMetric`.

    `mask_AP` is COCO's average precision of the masks. The others are means over images:
    `ObjectAccuracy@0.5` is TP / (TP + FP + FN) at an IoU of 0.5, `ObjectAccuracy` its mean over
    IoUs from 0.5 to 0.9, and `CountError` the error of the count, as a share of the true count.
    """

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        super().process(data_batch, data_samples)
        for index, sample in enumerate(data_samples, start=len(self.results) - len(data_samples)):
            if 'objects' not in sample or 'pred_objects' not in sample:
                raise InputError('ObjectMetric needs ObjectFolderDataset and PCAObjectHead.')
            found = without(unlabelled_in(sample), sample['pred_objects'])
            matches = match_objects(sample['objects'], found)
            ImageResult(*self.results[index]).scores.update(_image_scores(matches))
            self.results[index] += (tuple(matches),)

    def compute_metrics(self, results: list) -> dict[str, float]:
        pixel_scores = super().compute_metrics([result[:-1] for result in results])
        images = [Matches(*result[-1]) for result in results]
        assert self.findings
        per_image = [
            scored._replace(object_errors={kind: len(own) for kind, own in image.errors.items()})
            for scored, image in zip(self.findings.per_image, images, strict=True)
        ]
        self.findings = self.findings._replace(per_image=per_image)
        return object_scores(images) | pixel_scores


def object_scores(images: Sequence[Matches]) -> dict[str, float]:
    rows = list(map(_image_scores, images))
    means = {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}
    return {'mask_AP': mask_ap(images)} | means


def _image_scores(image: Matches) -> dict[str, float]:
    return {
        'ObjectAccuracy@0.5': float(image.accuracies[0]),
        'ObjectAccuracy': float(image.accuracies.mean()),
        'CountError': float(image.count_error),
    }


def unlabelled_in(sample: Mapping[str, Any]) -> np.ndarray:
    """The pixels of a packed sample that are ignored, at the size of its image."""
    labels = labels_of(sample)
    assert labels is not None
    return resize_labels(labels, sample['ori_shape'][:2]) == IGNORE


def without(unlabelled: np.ndarray, found: Objects) -> Objects:
    """What was found on `unlabelled` pixels is neither right nor wrong."""
    return found._replace(ids=found.ids * ~unlabelled).at_least(1) if unlabelled.any() else found
