"""A module for each format. Its `find` returns a `Listing`, or None if the folder is not of it."""

from ...utils.errors import InputError, first_few
from ...utils.output_folder import RECORD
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
    # Predictions serve as masks only where there is nothing else.
    if search.mask_folder is None and (scan.root / 'masks' / RECORD).exists():
        return find_listing(search._replace(mask_folder='masks'))
    for name in 'coco', 'labelme':
        if search.mask_folder is None and scan.add_outputs(name):
            return find_listing(search)
    if unread := scan.unread():
        raise InputError(
            f'Cannot read the format of {first_few(unread, 3)}: save them as PNG or TIFF.'
        )
    if not scan.images:
        raise InputError(f'{scan.root} holds no images: give the folder of a data set.')
    folders.explain_mismatch(search)
    raise NoAnnotations(
        f'Found no annotations for the {len(scan.images)} images in {scan.root}, such as '
        f"{scan.images[0]}: add masks/ with the same names, COCO or LabelMe JSON, or YOLO's "
        'labels/ and data.yaml; or set photo_folder and mask_folder.'
    )
