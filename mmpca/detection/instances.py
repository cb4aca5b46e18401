"""MMDet data sets of objects: from a folder, a COCO file, or class masks."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
from mmseg.registry import DATASETS as SEG_DATASETS

from ..datasets.folder import log_reading
from ..datasets.instance_masks import (
    Instance,
    Record,
    decode_mask,
    instance_of,
    objects_in,
    stored_instance,
)
from ..datasets.objects import read_objects
from ..datasets.reading import OPTIONS, data_folder, require_no_errors, survey_data
from ..datasets.samples import Data, Sample, check_split
from ..datasets.shape_sources import Shape
from ..datasets.transforms import own_pipeline
from ..utils.classes import BACKGROUND
from ..utils.config_parts import Part
from ..utils.errors import InputError


class InstanceDataset(BaseDetDataset):
    """An MMDet data set of `samples`, each with its list of `instances`."""

    def __init__(
        self,
        data: Data,
        samples: Sequence[Sample],
        instances: Sequence[list[Instance]],
        metainfo: dict[str, Any] | None = None,
        photo_coding: dict[str, Any] | None = None,
        pipeline: Sequence[Part] = (),
        **kwargs: Any,
    ) -> None:
        self.data, self.samples = data, samples
        photo_coding = data.photo_coding.as_dict() if photo_coding is None else dict(photo_coding)
        if data.photo_coding.channels != 3:
            raise InputError(
                f"The images in {data.root} have {data.photo_coding.bands} channels, and MMDet's "
                'models take one or three: keep three, or train another model.'
            )
        self._records = [
            self.record_of(sample) | dict(img_id=index, instances=found, photo_coding=photo_coding)
            for index, (sample, found) in enumerate(zip(samples, instances, strict=True))
        ]
        if not kwargs.get('test_mode') and not any(map(objects_in, self._records)):
            advice = ' '.join(data.problems[:1]) or 'check its masks.'
            raise InputError(f'{data.root} has no object to train on: {advice}')
        metainfo = {'classes': data.classes[1:], 'photo_coding': photo_coding, **(metainfo or {})}
        super().__init__(metainfo=metainfo, pipeline=own_pipeline(pipeline), **kwargs)

    def record_of(self, sample: Sample) -> Record:
        height, width = sample.size
        return dict(img_path=sample.image_file, page=sample.page, height=height, width=width)

    def load_data_list(self) -> list[Record]:
        # MMEngine packs the list so that workers share it, which a second reference would undo.
        records, self._records = self._records, []
        return records

    def object_shapes(self, index: int) -> Iterator[Shape]:
        """The objects of one image, to fit a basis to."""
        record, names = self.get_data_info(index), self.metainfo['classes']
        for instance in objects_in(record):
            mask = decode_mask(instance['mask'], (record['height'], record['width']))
            yield Shape(record['img_path'], names[instance['bbox_label']], mask)


def _with_background(classes: Sequence[str] | None) -> list[str] | None:
    """The reader counts the background among the classes, and MMDet does not."""
    return [BACKGROUND, *([classes] if isinstance(classes, str) else classes)] if classes else None


def _instances_of(data: Data, samples: Sequence[Sample], split: str) -> list[list[Instance]]:
    """The objects of each sample, as MMDet's `instances`."""
    found = [
        [stored_instance(each.counts, sample.size, each.label - 1, each.crowd) for each in objects]
        for sample, objects in zip(samples, read_objects(data, samples), strict=True)
    ]
    log_reading(data, f'{len(samples)} images in {split}, with {sum(map(len, found))} objects')
    return found


@DATASETS.register_module()
class MaskInstanceDataset(InstanceDataset):
    """One object for each class in a mask, as with the horses and the birds. Class 0 is none.

    Args:
        masks: The config of a `MaskFolderDataset`, or of one of its kind.
        **kwargs: `pipeline`, `test_mode` and the rest of MMDet's `BaseDetDataset`.
    """

    def __init__(self, masks: Part, **kwargs: Any) -> None:
        source = SEG_DATASETS.build({**masks, '_scope_': 'mmseg'})
        instances = []
        for sample in source.samples:
            labels = sample.labels()
            numbers = [label for label, area in enumerate(sample.class_pixels) if area and label]
            present = [(labels == label, label - 1) for label in numbers]
            instances.append([instance_of(mask, label) for mask, label in present if mask.any()])
        kwargs.setdefault('photo_coding', source.metainfo['photo_coding'])
        metainfo = {'mask_coding': source.metainfo['mask_coding']}
        super().__init__(source.data, source.samples, instances, metainfo, **kwargs)

    def record_of(self, sample: Sample) -> Record:
        # The metric then scores against the mask file, at that file's resolution.
        is_file = sample.regions is None and sample.page is None
        return super().record_of(sample) | (
            {'seg_map_path': sample.annotation_file} if is_file else {}
        )


@DATASETS.register_module()
class InstanceFolderDataset(InstanceDataset):
    """A folder as `mmpca.read_data` reads it, with each shape or instance id as one object.

    In masks with no list of classes, 0 is the background and each other value or colour is one
    object. In class masks and binary masks, each connected part is one.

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
        held_out: float | None = None,
        **kwargs: Any,
    ) -> None:
        check_split(split)
        options: dict[str, Any] = {'mask_values': 'objects', 'classes': _with_background(classes)}
        options |= {key: kwargs.pop(key) for key in OPTIONS if key in kwargs}
        data = survey_data(data_folder(data_root), **options)
        require_no_errors(data)
        if not data.is_named and len(data.classes) == 2:
            data.classes[1] = 'object'
        samples = data.split(split, held_out)
        super().__init__(data, samples, _instances_of(data, samples, split), **kwargs)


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
            classes=_with_background(classes),
            mask_frame=mask_frame,
        )
        require_no_errors(data)
        data.split_rule = 'ann_file'
        super().__init__(data, data.samples, _instances_of(data, data.samples, ann_file), **kwargs)
