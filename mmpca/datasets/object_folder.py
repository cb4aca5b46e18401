"""The MMSeg data set of objects, and the pipeline steps that train `PCAObjectHead` on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.datasets import PackSegInputs
from mmseg.registry import DATASETS, TRANSFORMS

from ..objects.found import id_map
from ..objects.targets import object_targets
from ..utils.config_parts import Part, type_name
from ..utils.errors import InputError
from .folder import MaskFolderDataset
from .masks.coding import IGNORE
from .objects import read_objects
from .transforms import PACKED_KEYS, Sample


@DATASETS.register_module()
class ObjectFolderDataset(MaskFolderDataset):
    """A `MaskFolderDataset` whose samples also have their `objects`.

    Each drawn shape is one object. In masks with no list of classes, so is each value or colour
    but 0. In class masks and binary masks, each connected part is one.
    """

    def __init__(
        self,
        *args: Any,
        mask_values: object = 'objects',
        pipeline: Sequence[Part] = (),
        **kwargs: Any,
    ) -> None:
        steps = [_passing_on_objects(step) for step in pipeline]
        super().__init__(*args, mask_values=mask_values, pipeline=steps, **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        found = read_objects(self.data, self.samples)
        return [
            info | {'objects': [(each.label, each.counts, each.crowd) for each in objects]}
            for info, objects in zip(super().load_data_list(), found, strict=True)
        ]


def _passing_on_objects(step: Part) -> Part:
    """To the metric."""
    if not isinstance(step, dict) or type_name(step) != 'PackSegInputs':
        return step
    return {**step, 'meta_keys': (*step.get('meta_keys', PACKED_KEYS), 'objects')}


@TRANSFORMS.register_module()
class LoadObjects(BaseTransform):
    """After `LoadMask`, add the map `gt_object_ids`. Crowds are ignored."""

    def transform(self, results: Sample) -> Sample:
        if 'objects' not in results:
            raise InputError('LoadObjects needs the objects of a sample: use ObjectFolderDataset.')
        objects, labels = results['objects'], results['gt_seg_map']
        ids = id_map([counts for _, counts, _ in objects], labels.shape)
        classes = np.array(
            [0, *(IGNORE if crowd else label for label, _, crowd in objects)], np.uint8
        )
        results['gt_seg_map'] = np.where((ids > 0) & (labels != IGNORE), classes[ids], labels)
        ids[classes[ids] == IGNORE] = 0
        results['gt_object_ids'] = ids.astype(np.uint16) if len(objects) < 2**16 else ids
        results['seg_fields'].append('gt_object_ids')
        return results


@TRANSFORMS.register_module()
class PackObjectInputs(PackSegInputs):
    """Also gives the sample the `object_targets` of its crop."""

    def transform(self, results: Sample) -> Sample:
        packed = super().transform(results)
        packed['data_samples'].object_targets = object_targets(results['gt_object_ids'])
        return packed
