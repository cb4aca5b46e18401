"""The CUB flycatchers, Pascal VOC and CamVid, from their published layouts."""

from pathlib import Path
from typing import Any

import numpy as np
from mmseg.datasets import PascalVOCDataset
from mmseg.registry import DATASETS

from ..utils.errors import InputError
from .folder import MaskFolderDataset
from .formats import find_listing
from .formats.listing import Listing, Search
from .formats.split_lists import list_files
from .masks.meaning import MaskValues
from .reading import data_folder
from .scan import name_of, read_lines

FLYCATCHER_CLASSES = tuple(f'{number:03}.' for number in range(37, 44))
FLYCATCHER_TRAIN_SHARE = 207 / 417


@DATASETS.register_module()
class FlycatcherDataset(MaskFolderDataset):
    """The seven flycatcher species of CUB-200-2011, split at random in the paper's proportion."""

    METAINFO = dict(classes=('background', 'bird'))

    def __init__(self, mask_values: MaskValues = 'binary', **kwargs: Any) -> None:
        # The masks have grey levels, some in wide areas, which `auto` would take for classes.
        super().__init__(mask_values=mask_values, **kwargs)

    def find_root(self, data_root: Path | None) -> Path:
        return _folder_with('images.txt', data_root, ['CUB_200_2011', 'CUB_200_2011/CUB_200_2011'])

    def find_files(self, search: Search) -> Listing:
        root = search.scan.root
        masks = [folder / 'segmentations' for folder in (root.absolute(), root.absolute().parent)]
        mask_folder = next((folder for folder in masks if folder.is_dir()), None)
        if mask_folder is None:
            raise InputError(
                f'There is no {masks[0]} or {masks[1]}: the masks of CUB-200-2011 are a separate '
                'download, to unpack in either place.'
            )
        listing = find_listing(search._replace(photo_folder='images', mask_folder=str(mask_folder)))
        on_disk = {item.name: item for item in listing.items}
        listed = [name_of(line.split(None, 1)[-1]) for line in read_lines(root / 'images.txt')]
        names = sorted(name for name in listed if name.startswith(FLYCATCHER_CLASSES))
        if absent := [name for name in names if name not in on_disk]:
            raise InputError(
                f'{root / "images.txt"} lists {absent[0]}, which is not in {root / "images"}: '
                'unpack CUB-200-2011 again.'
            )
        listing.items = [on_disk[name] for name in names]
        if list_files(search, listing):
            return listing
        listing.split_rule = "a fixed draw in the paper's proportion"
        # RandomState's stream is frozen across NumPy's releases; default_rng's is not.
        for place, index in enumerate(np.random.RandomState(0).permutation(len(names))):
            is_training = place < round(len(names) * FLYCATCHER_TRAIN_SHARE)
            listing.items[index].split = 'train' if is_training else 'test'
        return listing


@DATASETS.register_module()
class VOCMaskDataset(MaskFolderDataset):
    """Pascal VOC 2012's class masks. Its `val` list is the test split."""

    METAINFO = PascalVOCDataset.METAINFO

    def __init__(self, mask_values: MaskValues = 'ids', **kwargs: Any) -> None:
        super().__init__(mask_values=mask_values, **kwargs)

    def find_root(self, data_root: Path | None) -> Path:
        return _folder_with('SegmentationClass', data_root, ['VOCdevkit/VOC2012', 'VOC2012'])


@DATASETS.register_module()
class CamVid11Dataset(MaskFolderDataset):
    """CamVid with 11 classes, in `images/{train,val}` and `annotations/{train,val}`."""

    METAINFO = dict(
        classes=(
            'sky', 'building', 'pole', 'road', 'pavement', 'tree',
            'sign', 'fence', 'car', 'pedestrian', 'bicyclist',
        )
    )  # fmt: skip

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{'mask_folder': 'annotations', 'ignore_index': 11, **kwargs})

    def find_root(self, data_root: Path | None) -> Path:
        return _folder_with(self.options['mask_folder'], data_root, ['camvid11'])


def _folder_with(marker: str, data_root: Path | None, usual_names: list[str]) -> Path:
    parent = data_root or data_folder()
    for folder in (*(parent / name for name in usual_names), parent):
        if (folder / marker).exists():
            return folder
    raise InputError(
        f'There is no {parent / usual_names[0] / marker}: unpack the data set there, or point '
        'MMPCA_DATA or data_root at its folder.'
    )
