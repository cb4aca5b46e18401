"""A module for each format. Its `find` returns a `Listing`, or None if the folder is not of it."""

from typing import NoReturn

from ...utils.errors import InputError, first_few
from ...utils.output_folder import RECORD
from ..scan import base_name, parent_of, role_of
from . import coco, exports, folders, label_studio, labelme, voc, yolo
from .listing import Listing, Search, mentions

# Mask files come before the shapes that they may have been made from.
FINDERS = (
    label_studio.find,
    voc.find,
    folders.find_in_folders,
    yolo.find,
    exports.find,
    labelme.find,
    label_studio.find_in_json,
    folders.find_beside,
)
ANNOTATION_SUFFIXES = (
    '.csv', '.geojson', '.gpkg', '.json', '.ndjson', '.roi', '.shp', '.xml', '_seg.npy'
)  # fmt: skip


class NoAnnotations(InputError):
    """The folder has images, and nothing that could label them."""


def find_listing(search: Search) -> Listing:
    if search.ann_file is not None:
        return exports.read_files(search, [search.ann_file])
    if search.mask_folder is not None:
        return voc.find(search) or folders.find_in_folders(search) or _give_up(search)
    scan, formats = search.scan, exports.export_files(search)
    # The panoptic format's PNG files would pass for masks.
    for find in (exports.find,) if coco.PANOPTIC in formats.values() else FINDERS:
        if listing := find(search):
            _report_unread(search, listing, [file for file, kind in formats.items() if kind])
            return listing
    # Predictions serve as masks only where there is nothing else.
    if (scan.root / 'masks' / RECORD).exists():
        return find_listing(search._replace(mask_folder='masks'))
    if scan.add('coco', '.json') or scan.add('labelme', '.json'):
        return find_listing(search)
    _give_up(search)


def _report_unread(search: Search, listing: Listing, export_files: list[str]) -> None:
    """The annotations in other formats, which may be newer than those that are read."""
    scan, used = search.scan, {source for item in listing.items for source in item.sources}
    search.problems.warn(
        '{n} annotation file[ is|s are] not read: {}. To read one, set ann_file.',
        *(file for file in export_files if scan.path(file) not in used),
    )
    stems = {base_name(item.name) for item in listing.items}
    own = [f for f in scan.with_suffix('.json', '.txt') if base_name(f).rpartition('.')[0] in stems]
    own = [file for file in own if scan.path(file) not in used]
    if own and (role_of(parent_of(own[0])) == 'mask' or mentions(scan.path(own[0]), '"shapes"')):
        search.problems.warn(f'The data is read as {listing.format}, and not from {{}}.', *own)


def _give_up(search: Search) -> NoReturn:
    scan = search.scan
    if unread := scan.unread():
        raise InputError(
            f'The format of {first_few(unread, 3)} is not read: export them as PNG or TIFF.'
        )
    if not scan.images:
        raise InputError(f'{scan.root} holds no images: give the folder of a data set.')
    folders.explain_mismatch(search)
    if search.mask_folder is None and (names := folders.folders_that_pair(search)):
        raise NoAnnotations(
            f'The names in the folders {names[0]!r} and {names[1]!r} of {scan.root} pair up: if '
            'they are images and masks, set photo_folder and mask_folder to say which is which.'
        )
    others = [f for f in scan.with_suffix(*ANNOTATION_SUFFIXES) if not f.endswith('.aux.xml')]
    raise NoAnnotations(
        f'Found no annotations for the {len(scan.images)} images in {scan.root}, such as '
        f'{scan.images[0]}{f" (the format of {others[0]} is not read)" if others else ""}: add '
        "masks/ with the same names, an export of COCO, CVAT, LabelMe or Label Studio, or YOLO's "
        'labels/ and data.yaml.'
    )
