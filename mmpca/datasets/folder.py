"""The MMSeg data set over `read_data`. Our other data sets only say where their files are."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmengine.logging import MMLogger
from mmseg.datasets import BaseSegDataset
from mmseg.registry import DATASETS

from ..utils.config_parts import steps_of, type_name
from ..utils.errors import InputError, first_few
from ..utils.palette import full_palette
from .formats import find_listing
from .formats.folders import files_in
from .formats.listing import Item, Listing, Search
from .image_coding import ImageCoding
from .masks.coding import IGNORE
from .reading import OPTIONS, data_folder, present_classes, require_no_errors, survey_data
from .samples import Data, Sample, check_split, range_problems
from .transforms import own_pipeline
from .unlabelled import model_labelled

# The lines that each run's log has had, so that its splits do not repeat them.
_logged: set[tuple[str, str]] = set()


class Pair(NamedTuple):
    photo: Path
    mask: Path


@DATASETS.register_module()
class MaskFolderDataset(BaseSegDataset):
    """A folder in any format that `mmpca.read_data` reads. Every file of every split is checked.

    Args:
        data_root: The data set's folder; by default, `MMPCA_DATA`.
        split: `train`, `val`, `test` or `all`. For tuning, `tune_val` is a part of the training
            images and `tune_train` the others.
        held_out: The share that `tune_val` has, or about how many images; by default, a quarter.
        model_labels: A folder of masks from `--teacher`, whose images join the split.
        metainfo: `classes` and `palette`; by default, those of the files.
        photo_coding: That of a trained model; by default, learnt from the training split.
        **kwargs: The options of `mmpca.read_data`, and `pipeline`, `indices` and the rest of
            MMSeg's `BaseSegDataset`.

    Example:
        >>> dataset = MaskFolderDataset('my_data', 'test', pipeline=[dict(type='LoadMask')])
        >>> dataset[0]['gt_seg_map'].shape
        (480, 640)
    """

    def __init__(
        self,
        data_root: str | None = None,
        split: str = 'train',
        *,
        held_out: float | None = None,
        model_labels: str | None = None,
        metainfo: dict[str, Any] | None = None,
        photo_coding: dict[str, Any] | None = None,
        pipeline: Sequence[Any] = (),
        **kwargs: Any,
    ) -> None:
        check_split(split)
        if 'LoadAnnotations' in map(type_name, steps_of({'pipeline': pipeline})):
            raise InputError(
                f'{type(self).__name__} needs LoadMask in place of LoadAnnotations in its '
                'pipeline: the latter would read a mask of 0 and 255 as having no object.'
            )
        metainfo = {**self.METAINFO, **(metainfo or {})}
        self.options: dict[str, Any] = {'classes': metainfo.get('classes')}
        self.options |= {key: kwargs.pop(key) for key in OPTIONS if key in kwargs}
        root = self.find_root(None if data_root is None else Path(data_root).expanduser())
        self.data = data = survey_data(root, self.find_files, **self.options)
        require_no_errors(data)
        if len(data.classes) > IGNORE:
            raise InputError(
                f'{root} has {len(data.classes)} classes, and the limit is {IGNORE}: set classes '
                'to those that matter.'
            )
        self.samples, self.coding = data.split(split, held_out), data.coding
        if split in ('train', 'tune_train'):
            _require_two_labels(self.samples, data)
        used = f'{len(self.samples)} {split} images'
        if model_labels:
            if not (distilled := model_labelled(data, Path(model_labels))):
                raise InputError(f'{model_labels} has no mask for any unlabelled image in {root}.')
            self.samples = self.samples + distilled
            used += f' and {len(distilled)} model-labelled ones'
        coding = data.photo_coding
        if photo_coding is not None:
            coding = ImageCoding(**photo_coding)
            far = range_problems(self.samples, coding)
            data.problems += [line for line in far if line not in data.problems]
        log_reading(data, used)
        palette = metainfo.get('palette') or data.palette
        # Plain lists, because a checkpoint that held MMEngine's config objects would not load.
        metainfo |= dict(
            classes=list(data.classes),
            palette=full_palette(len(data.classes), palette).tolist(),
            mask_coding=data.coding.as_dict(),
            photo_coding=coding.as_dict(),
        )
        super().__init__(
            data_root=str(data.root),
            metainfo=metainfo,
            reduce_zero_label=data.coding.reduce_zero_label,
            pipeline=own_pipeline(pipeline),
            **kwargs,
        )
        # MMSeg's analysis tools look for the classes here.
        self.METAINFO: dict[str, Any] = self.metainfo

    @property
    def pairs(self) -> list[Pair]:
        """Each sample's image file and annotation file."""
        return [Pair(sample.path, Path(sample.annotation_file)) for sample in self.samples]

    def find_root(self, data_root: Path | None) -> Path:
        """The data set's folder, given the user's `data_root`."""
        return data_folder(data_root)

    def find_files(self, search: Search) -> Listing:
        return find_listing(search)

    @classmethod
    def get_label_map(cls, new_classes: Sequence[str] | None = None) -> None:
        """Class names only name the labels here; MMSeg would take them to select a subset."""

    def load_data_list(self) -> list[dict[str, Any]]:
        common = dict(
            photo_coding=self._metainfo['photo_coding'],
            label_map=None,
            reduce_zero_label=self.reduce_zero_label,
        )
        return [sample.info() | common | {'seg_fields': []} for sample in self.samples]


@DATASETS.register_module()
class BareMaskDataset(MaskFolderDataset):
    """The masks in `mask_folder`, with no images, for tools that need only shapes."""

    def find_files(self, search: Search) -> Listing:
        files = files_in(search, search.mask_folder or '.')
        items = [Item(f.path, f'{f.place}/{f.stem}'.lstrip('/'), f.split, f.path) for f in files]
        return Listing('masks with no images', items)


def log_reading(data: Data, used: str) -> None:
    """Say what was read and by which rules, and what is wrong with it."""
    logger = MMLogger.get_current_instance()
    rules = (
        f'{data.root}: {data.format}, classes {first_few(data.classes, 8)}; {data.coding}. '
        f'Images: {data.photo_coding}. Split by {data.split_rule}.'
    )
    lines = [(logging.INFO, rules), (logging.INFO, f'{data.root}: {used}.')]
    for level, line in [*lines, *((logging.WARNING, line) for line in data.problems)]:
        if (logger.instance_name, line) not in _logged:
            # A run's log needs the warning too, but the console has shown it before.
            logger.log(logging.INFO if ('', line) in _logged else level, line)
            _logged.update({(logger.instance_name, line), ('', line)})


def _require_two_labels(samples: Sequence[Sample], data: Data) -> None:
    present = present_classes(data, samples)
    if len(present) < 2:
        state = 'is empty' if present in ([], data.classes[:1]) else f'holds only {present[0]}'
        raise InputError(
            f'Every training mask, such as {samples[0].annotation_file}, {state} ({data.coding}), '
            f'so there is nothing to learn: check the masks, or set mask_values.'
        )
