"""A module for each format. Its `find` returns a `Listing`, or None if the folder is not of it."""

from collections import Counter
from pathlib import Path

from ...errors import InputError, first_few
from . import coco, folders, label_studio, labelme, voc, yolo
from .listing import Listing, Search

# Mask files come before the shapes that they may have been made from.
FINDERS = (
    label_studio.find,
    voc.find,
    folders.find_in_folders,
    yolo.find,
    coco.find,
    labelme.find,
    label_studio.find_in_json,
    folders.find_beside,
)


class NoAnnotations(InputError):
    """The folder has images, and nothing that could label them."""


def find_listing(search: Search) -> Listing:
    if search.ann_file is not None:
        return coco.read_files(search, [search.ann_file])
    for find in FINDERS:
        if search.mask_folder is not None and find not in (voc.find, folders.find_in_folders):
            continue
        if listing := find(search):
            return listing
    scan = search.scan
    if not scan.images:
        kinds = [
            kind for kind, _ in Counter(Path(file).suffix for file in scan.files).most_common()
        ]
        others = f', only {first_few(kinds)} files' if kinds else ''
        raise InputError(
            f'{scan.root} holds no images{others}: give the folder of a data set, with images as '
            'JPEG, PNG or TIFF.'
        )
    folders.explain_mismatch(search)
    raise NoAnnotations(
        f'Found no annotations for the {len(scan.images)} images in {scan.root}, such as '
        f'{scan.images[0]}: put masks with the same names in masks/, or COCO, LabelMe or YOLO '
        'files beside them, or set photo_folder and mask_folder.'
    )
