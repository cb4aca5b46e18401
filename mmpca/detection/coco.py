"""One COCO JSON file as an instance data set."""

from typing import Any

from mmdet.registry import DATASETS

from ..datasets.reading import data_folder, require_no_errors, survey_data
from .instances import InstanceDataset, instances_of, with_background


@DATASETS.register_module()
class CocoInstanceDataset(InstanceDataset):
    """Unlike MMDet's `CocoDataset`, it takes its classes from the file, and checks the images.

    Args:
        ann_file, photo_folder: Inside `data_root`, which is `MMPCA_DATA` by default. Without
            `photo_folder`, the images may be anywhere there.
        classes: The names of the categories to keep, in the order of their labels. By default
            all, in the order of their ids in the training split's file.
        mask_frame: As in `mmpca.read_data`.
        **kwargs: `pipeline`, `test_mode` and the rest of MMDet's `BaseDetDataset`.
    """

    def __init__(
        self,
        ann_file: str,
        photo_folder: str | None = None,
        data_root: str | None = None,
        classes: list[str] | None = None,
        mask_frame: str = 'auto',
        **kwargs: Any,
    ) -> None:
        data = survey_data(
            data_folder(data_root),
            ann_file=ann_file,
            photo_folder=photo_folder,
            classes=with_background(classes),
            mask_frame=mask_frame,
        )
        require_no_errors(data)
        data.split_rule = 'ann_file'
        super().__init__(data, data.samples, instances_of(data, data.samples, ann_file), **kwargs)
