"""What the instance data sets share, and the one that takes its objects from class masks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
from mmseg.registry import DATASETS as SEG_DATASETS

from ..datasets.images import photo_size
from ..datasets.instance_masks import Record, decode_mask, instance_of, objects_in
from ..datasets.shape_sources import Shape
from ..errors import InputError
from ..shape.masks import resize_labels


class InstanceDataset(BaseDetDataset):
    """An MMDet data set of ready records, each with `img_path`, `height`, `width`, `instances`."""

    def __init__(self, records: list[Record], source: object, **kwargs: Any) -> None:
        if not kwargs.get('test_mode') and not any(map(objects_in, records)):
            raise InputError(f'{source} has no object to train on: check its masks.')
        self._records = [dict(record, img_id=index) for index, record in enumerate(records)]
        super().__init__(**kwargs)

    def load_data_list(self) -> list[Record]:
        # MMEngine packs the list so that workers share it, which a second reference would undo.
        records, self._records = self._records, []
        return records

    def object_shapes(self, index: int) -> Iterator[Shape]:
        """The objects of one photo, to fit a basis to."""
        record, names = self.get_data_info(index), self.metainfo['classes']
        for instance in objects_in(record):
            mask = decode_mask(instance['mask'], (record['height'], record['width']))
            yield Shape(record['img_path'], names[instance['bbox_label']], mask)


@DATASETS.register_module()
class MaskInstanceDataset(InstanceDataset):
    """One object for each class in a mask, as with the horses and the birds. Class 0 is none.

    Args:
        masks: The config of a `MaskFolderDataset`, or of one of its kind.
        **kwargs: `pipeline`, `test_mode` and the rest of MMDet's `BaseDetDataset`.
    """

    def __init__(self, masks: dict[str, Any], **kwargs: Any) -> None:
        source = SEG_DATASETS.build({**masks, '_scope_': 'mmseg'})
        classes, records = source.metainfo['classes'][1:], []
        for photo, mask in source.pairs:
            height, width = photo_size(photo)
            labels = resize_labels(source.coding.read(mask, photo), (height, width))
            present = np.flatnonzero(np.bincount(labels.ravel())[1 : len(classes) + 1]).tolist()
            records.append(
                dict(
                    img_path=str(photo),
                    seg_map_path=str(mask),
                    height=height,
                    width=width,
                    instances=[instance_of(labels == label + 1, label) for label in present],
                )
            )
        metainfo = {'classes': classes, 'mask_coding': source.metainfo['mask_coding']}
        super().__init__(records, source.data_root, metainfo=metainfo, **kwargs)
