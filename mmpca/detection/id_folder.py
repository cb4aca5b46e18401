"""Folders of photos and instance-id images."""

from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import DATASETS
from mmengine.logging import print_log

from ..datasets.folder import (
    check_split,
    folder_root,
    pairs_in_folders,
    select_split,
    summarise_files,
)
from ..datasets.images import turn_upright
from ..datasets.instance_masks import instance_of
from ..datasets.mask_coding import IGNORE
from ..datasets.mask_file import MaskFile
from ..datasets.mask_frame import decide_frame, summarise_photo
from ..datasets.mask_summary import summarise_mask
from ..errors import InputError
from ..shape.masks import resize
from .instances import InstanceDataset, Record


@DATASETS.register_module()
class InstanceFolderDataset(InstanceDataset):
    """Masks in which 0 is the background, and each other value or colour is one object.

    Files are paired, split and checked as by `MaskFolderDataset`, whose options these are. 255 is
    an outline, as in VOC, if any mask has it beside other objects that do not count up to it.
    """

    METAINFO = dict(classes=('object',))

    def __init__(
        self,
        data_root: str | None = None,
        split: str = 'train',
        photo_folder: str = 'images',
        mask_folder: str = 'masks',
        mask_frame: str = 'auto',
        check_aspect: bool = True,
        **kwargs: Any,
    ) -> None:
        check_split(split)
        root = folder_root(data_root, photo_folder, mask_folder)
        splits = pairs_in_folders(root, photo_folder, mask_folder)
        pairs, everything = select_split(splits, split, root), splits['train'] + splits['test']
        photos = summarise_files(summarise_photo, [pair.photo for pair in everything])
        summaries = summarise_files(summarise_mask, [pair.mask for pair in everything])
        facts = dict(zip(everything, zip(photos, summaries, strict=True), strict=True))
        frame = decide_frame(list(facts.values()), mask_frame, check_aspect)
        outlined = any(_has_outline(read_ids(pair.mask)) for pair in everything)
        records: list[Record] = []
        for pair in pairs:
            ids, (photo, mask) = read_ids(pair.mask), facts[pair]
            if frame == 'stored' and not mask.oriented:
                ids = turn_upright(ids, photo.orientation)
            numbers = np.setdiff1d(ids, [0, IGNORE] if outlined else [0])
            masks = (resize((ids == n).view(np.uint8) * 255, photo.size) > 127 for n in numbers)
            records.append(
                dict(
                    img_path=str(pair.photo),
                    height=photo.size[0],
                    width=photo.size[1],
                    instances=[instance_of(each, 0) for each in masks if each.any()],
                )
            )
        print_log(
            f'{root}: {len(pairs)} {split} photos with '
            f'{sum(len(record["instances"]) for record in records)} objects'
            + ('; 255 is an outline, not an object.' if outlined else '.'),
            logger='current',
        )
        super().__init__(records, root / mask_folder, **kwargs)


def read_ids(path: Path) -> np.ndarray:
    file = MaskFile.read(path)
    if file.indices is not None:
        ids = file.indices.astype(np.int32)
    elif file.colours.shape[2] == 1:
        ids = file.colours[:, :, 0].astype(np.int32)
    else:
        # Colours start past the greys, so that pure red is not taken for the outline's 255.
        ids = file.colours @ np.array([1 << 8, 1 << 16, 1 << 24])
    if file.alpha is not None and file.is_cutout:
        ids = np.where(file.alpha > 127, np.where(ids == 0, -1, ids), 0)
    if file.lossy or _is_blurred(ids):
        raise InputError(
            f'{path} is a JPEG or has blurred edges, so its values are no object ids: save it as a '
            'PNG with one flat value for each object, and resize it only by nearest neighbour.'
        )
    return ids


def _is_blurred(ids: np.ndarray) -> bool:
    """Blur makes many values, most of which nowhere fill a block of 2×2 pixels."""
    corner = ids[1:, 1:]
    flat = (corner == ids[:-1, 1:]) & (corner == ids[1:, :-1]) & (corner == ids[:-1, :-1])
    count = len(np.unique(ids))
    return count > 4 and len(np.unique(corner[flat])) < count / 2


def _has_outline(ids: np.ndarray) -> bool:
    values = set(np.unique(ids).tolist()) - {0}
    # Greys that were chosen to be seen, such as 85, 170 and 255, do not start at 1.
    return {1, IGNORE} <= values and IGNORE - 1 not in values
