"""What the instance data sets share, and the one that takes its objects from class masks."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS
from mmseg.registry import DATASETS as SEG_DATASETS

from ..datasets.folder import log_reading
from ..datasets.instance_masks import Record, decode_mask, instance_of, objects_in, stored_instance
from ..datasets.masks.legend import BACKGROUND
from ..datasets.objects import read_objects
from ..datasets.samples import Data, Sample
from ..datasets.shape_sources import Shape
from ..datasets.transforms import own_pipeline
from ..utils.errors import InputError


class InstanceDataset(BaseDetDataset):
    """An MMDet data set of `samples`, each with its list of `instances`."""

    def __init__(
        self,
        data: Data,
        samples: Sequence[Sample],
        instances: Sequence[list[dict[str, Any]]],
        metainfo: dict[str, Any] | None = None,
        photo_coding: dict[str, Any] | None = None,
        pipeline: Sequence[Any] = (),
        **kwargs: Any,
    ) -> None:
        self.data, self.samples = data, samples
        photo_coding = data.photo_coding.as_dict() if photo_coding is None else dict(photo_coding)
        if data.photo_coding.channels != 3:
            raise InputError(
                f'The images in {data.root} have {data.photo_coding.bands} bands, and instance '
                'models take one or three: train a semantic model, or keep three bands.'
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
        """The objects of one photo, to fit a basis to."""
        record, names = self.get_data_info(index), self.metainfo['classes']
        for instance in objects_in(record):
            mask = decode_mask(instance['mask'], (record['height'], record['width']))
            yield Shape(record['img_path'], names[instance['bbox_label']], mask)


def with_background(classes: Sequence[str] | None) -> list[str] | None:
    """The reader counts the background among the classes, and MMDet does not."""
    return [BACKGROUND, *([classes] if isinstance(classes, str) else classes)] if classes else None


def instances_of(data: Data, samples: Sequence[Sample], split: str) -> list[list[dict[str, Any]]]:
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

    def __init__(self, masks: dict[str, Any], **kwargs: Any) -> None:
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
