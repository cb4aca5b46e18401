"""The objects of a data set in any format."""

from typing import Any

from mmdet.registry import DATASETS

from ..datasets.reading import OPTIONS, data_folder, require_no_errors, survey_data
from ..datasets.samples import check_split
from .instances import InstanceDataset, instances_of, with_background


@DATASETS.register_module()
class InstanceFolderDataset(InstanceDataset):
    """A folder as `mmpca.read_data` reads it, with each shape or instance id as one object.

    In masks with no list of classes, 0 is the background and each other value or colour is one
    object. In class masks and two-tone masks, each connected part is one.

    Args:
        data_root, split, held_out: As in `MaskFolderDataset`.
        classes: The names of the classes to keep, in the order of their labels.
        **kwargs: The options of `mmpca.read_data`, and those of MMDet's `BaseDetDataset`.
    """

    def __init__(
        self,
        data_root: str | None = None,
        split: str = 'train',
        classes: list[str] | None = None,
        held_out: int | None = None,
        **kwargs: Any,
    ) -> None:
        check_split(split)
        options: dict[str, Any] = {'mask_values': 'objects', 'classes': with_background(classes)}
        options |= {key: kwargs.pop(key) for key in OPTIONS if key in kwargs}
        data = survey_data(data_folder(data_root), **options)
        require_no_errors(data)
        if not data.is_named and len(data.classes) == 2:
            data.classes[1] = 'object'
        samples = data.split(split, held_out)
        super().__init__(data, samples, instances_of(data, samples, split), **kwargs)
