"""Pascal VOC's layout, which CVAT's "Segmentation mask" export and LabelMe's converter share."""

import re

from ...utils.errors import InputError
from ..masks.legend import Legend, LegendEntry, voc_colour
from .class_tables import add_legends
from .folders import files_in, pair_kinds
from .listing import Listing, Search
from .pairing import pair_files

IMAGES, CLASS_MASKS, OBJECT_MASKS = 'JPEGImages', 'SegmentationClass', 'SegmentationObject'
VOC_NAME = re.compile(r'20(0[7-9]|1[0-2])_\d{6}')
CLASSES = (
    'background', 'aeroplane', 'bicycle', 'bird', 'boat', 'bottle', 'bus', 'car', 'cat', 'chair',
    'cow', 'diningtable', 'dog', 'horse', 'motorbike', 'person', 'pottedplant', 'sheep', 'sofa',
    'train', 'tvmonitor',
)  # fmt: skip
LEGEND = Legend(
    "Pascal VOC's list",
    tuple(LegendEntry(name, n, voc_colour(n)) for n, name in enumerate(CLASSES)),
)


def find(search: Search) -> Listing | None:
    scan = search.scan
    tops = {file.partition('/')[0] for file in scan.images}
    # Older versions of LabelMe keep arrays in the usual folder, and pictures in one with PNG.
    mask_folder, object_folder = (
        next((name for name in (usual, usual + 'PNG') if name in tops), None)
        for usual in (CLASS_MASKS, OBJECT_MASKS)
    )
    if mask_folder is None or search.mask_folder not in (None, mask_folder):
        return None
    image_folder = search.photo_folder or next((n for n in (IMAGES, 'images') if n in tops), None)
    if image_folder is None:
        raise InputError(
            f'{scan.root} has {mask_folder} but no {IMAGES}: export it again with "Save images" '
            'on, or put the images there.'
        )
    images = {'': files_in(search, image_folder)}
    listing = pair_kinds(search, images, {'': files_in(search, mask_folder)})
    if listing is None:
        return None
    listing.format = 'Pascal VOC or CVAT masks'
    listing.mask_place = None  # most of VOC's images are for detection, and have no mask
    if object_folder:
        objects = pair_files(images[''], files_in(search, object_folder), None)
        by_image = {image.path: mask.path for image, mask in objects.items()}
        for item in listing.items:
            item.object_mask = by_image.get(item.photo)
    add_legends(search, listing)
    # Other data sets borrow VOC's layout and colours, but not its classes.
    if listing.items[0].legend is None and all(VOC_NAME.fullmatch(i.name) for i in listing.items):
        for item in listing.items:
            item.legend = LEGEND
    return listing
