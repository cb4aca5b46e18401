"""What `read_data` returns: a data set's classes, splits and samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..utils.errors import InputError, first_few
from ..utils.output_names import unique_stems
from .image_coding import Brightness, ImageCoding
from .images import read_pixels
from .masks.coding import MaskCoding
from .masks.regions import Region, paint
from .splits import validation_part

SPLITS = ('train', 'val', 'test', 'tune_train', 'tune_val', 'all')
# What `labels_of` needs, beyond the keys that MMSeg passes on with a sample.
LABEL_KEYS = ('page', 'mask_coding', 'regions')


class _Constant(dict):
    """MMEngine would copy a plain dict, item by item, four times for each training sample."""

    def __deepcopy__(self, memo: object) -> '_Constant':
        return self


@dataclass(slots=True, repr=False)
class Sample:
    """An image, or a slice of a stack, with its annotation.

    Attributes:
        name: What a split list calls it.
        page: Which slice of the file it is, or None if the file is one image.
        size: The image's upright (height, width).
        group: The same for images that look nearly alike or have one source, and for a stack.
        class_pixels: How many pixels each class has, at the mask's own resolution.
        regions: Its shapes, if it has no mask file, and `order` their indices from the bottom.
        fingerprint: Recognises the image and its near copies in other data.
        copy_group: As `group`, but for copies and near copies alone.
        brightness: Of an image that is not 8-bit.
    """

    image_file: str
    annotation_file: str
    name: str
    split: str
    page: int | None
    size: tuple[int, int]
    group: str
    coding: MaskCoding
    class_pixels: Sequence[int]
    regions: Sequence[Region] | None = None
    order: Sequence[int] = ()
    object_file: str | None = None
    fingerprint: str = ''
    copy_group: str = ''
    brightness: Sequence[float] | None = None

    def __repr__(self) -> str:
        return f'Sample({self.image_file!r}' + (
            ')' if self.page is None else f', page={self.page})'
        )

    @property
    def path(self) -> Path:
        return Path(self.image_file)

    def photo(self) -> np.ndarray:
        """The (H, W, C) values that the file stores, upright and RGB first."""
        return read_pixels(self.image_file, self.page)

    def labels(self) -> np.ndarray:
        """The (H, W) class numbers at the image's size, with 255 to ignore."""
        labels = self.stored_labels()
        if labels.shape == self.size:
            return labels
        from ..shape.masks import resize_labels  # it loads torch, which reading does not need

        return resize_labels(labels, self.size)

    def stored_labels(self) -> np.ndarray:
        """As `labels`, but at the mask's own resolution."""
        labels = labels_of(self.info())
        assert labels is not None
        return labels

    def info(self) -> dict[str, Any]:
        """Plain data, as in an MMSeg data list."""
        info = dict(
            img_path=self.image_file,
            seg_map_path=self.annotation_file,
            page=self.page,
            mask_coding=_Constant(self.coding.as_dict()),
        )
        if self.regions is not None:
            layers = [self.regions[index][:2] for index in self.order]
            return info | {'regions': _Constant(size=self.size, layers=layers)}
        return info


def labels_of(
    info: Mapping[str, Any], mask_coding: Mapping[str, Any] | None = None
) -> np.ndarray | None:
    """The labels of a data info or a packed sample, at the mask's own resolution, in any format.

    None if it does not say where they are. `mask_coding` serves if it has none of its own.
    """
    stated = info.get('mask_coding') or mask_coding
    if not stated or 'seg_map_path' not in info:
        return None
    coding = MaskCoding(**stated)
    if coding.kind != 'regions':
        return coding.read(info['seg_map_path'], info.get('img_path'), info.get('page'))
    if not (regions := info.get('regions')):
        return None
    labels = coding.reduced(paint(regions['layers'], regions['size']))
    return coding.ignore_no_data(labels, info.get('img_path'), None)


@dataclass(repr=False)
class Data:
    """A data set, read and checked.

    Attributes:
        format, split_rule: What was recognised, in words.
        classes: The names, background first, and `palette` an RGB colour for each.
        train, val, test: The samples. If the user holds out only `val`, that is `test` here.
        problems: What was left out or looks wrong, a line for each kind.
        errors: Faults that stop training. `read_data` raises them.
        is_named: Whether the files or the user gave the class names.
        unlabelled: The images that have no annotation, and are in no held-out split.
        is_split: Whether the user gave the splits.
        train_only: The groups that are never held out.
    """

    root: Path
    format: str
    split_rule: str
    classes: list[str]
    palette: list[list[int]]
    samples: list[Sample]
    coding: MaskCoding
    photo_coding: ImageCoding
    is_named: bool = False
    problems: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)
    is_split: bool = True
    train_only: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.train, self.val, self.test = (
            [sample for sample in self.samples if sample.split == split] for split in SPLITS[:3]
        )

    def __repr__(self) -> str:
        return f'Data({str(self.root)!r}: {self.counts()}; classes {self.classes})'

    def counts(self) -> str:
        return ', '.join(f'{len(samples)} {name}' for name, samples in self.splits())

    def splits(self) -> Iterator[tuple[str, list[Sample]]]:
        """Training, test, and validation if there is one."""
        yield 'train', self.train
        if self.val:
            yield 'val', self.val
        yield 'test', self.test

    def split(self, name: str, held_out: float | None = None) -> list[Sample]:
        """A split that is not empty.

        `tune_val` is whole groups of training samples, and `tune_train` the others. `held_out` is
        its share, or about how many samples it has; by default, a quarter.
        """
        check_split(name)
        if name == 'all':
            samples = self.samples
        elif name == 'test':
            # MMSeg's confusion_matrix.py takes the saved predictions in the order of their names.
            files = list(dict.fromkeys(sample.path for sample in self.test))
            stems = dict(zip(files, unique_stems(files), strict=True))
            samples = sorted(self.test, key=lambda sample: f'{stems[sample.path]}.png')
        elif name in SPLITS[:2]:
            samples = getattr(self, name)
        else:
            sides = zip(self.train, validation_part(self, held_out), strict=True)
            samples = [each for each, is_held in sides if is_held == (name == 'tune_val')]
        if not samples:
            raise InputError(
                f'{self.root} has {self.counts()} images, and none for {name!r}: add images that '
                'do not look alike, or give train.txt and test.txt.'
            )
        return samples


def range_problems(samples: Sequence[Sample], coding: ImageCoding) -> list[str]:
    """A warning, if some images would reach the network nearly all white or all black."""
    far = {
        sample.image_file: None
        for sample in samples
        if sample.brightness and coding.is_far_from(Brightness(*sample.brightness))
    }
    if not far:
        return []
    return [
        f'The values of {first_few(list(far), 4)} are far from those of the training images '
        f'({coding}), so a model sees next to nothing in them: save all images on one scale.'
    ]


def check_split(split: str) -> None:
    if split not in SPLITS:
        raise InputError(f'split={split!r} is unknown: use one of {", ".join(SPLITS)}.')
