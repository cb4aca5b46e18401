"""Files that each annotate many images: finding them, and pairing their entries with the images."""

import re
import urllib.parse
from collections import Counter
from pathlib import Path

from ..problems import Problems
from ..scan import FileIndex, base_name, name_of, parent_of, role_of, split_named_in, words_in
from ..survey import or_raise
from . import coco, cvat
from .listing import (
    Category,
    Export,
    Item,
    Listing,
    Search,
    locate_images,
    mentions,
    read_json,
    without_namesakes,
)

PREFERENCE = (coco.FORMAT, coco.PANOPTIC, cvat.FORMAT)
# The other tasks' files in COCO's own folder.
OTHER_TASKS = {'captions', 'keypoints', 'info'}
# More files than this in one folder are one for each image.
MAX_FILES = 30


def export_files(search: Search) -> dict[str, str | None]:
    """The format of each JSON or XML file that may be an export."""
    files = [file for file in search.scan.with_suffix('.json', '.xml') if file.count('/') <= 3]
    counts = Counter((parent_of(file), file[-4:]) for file in files)
    files = [file for file in files if counts[parent_of(file), file[-4:]] <= MAX_FILES]
    formats = search.survey.of_files('annotation files', _format, [*map(search.scan.path, files)])
    found = dict(zip(files, or_raise(formats), strict=True))
    with_masks = {file: kind for file, kind in found.items() if not _has_word(file, OTHER_TASKS)}
    return with_masks if any(with_masks.values()) else found


def find(search: Search) -> Listing | None:
    formats = export_files(search)
    if not (files := [file for file, kind in formats.items() if kind]):
        return None
    for file in formats.keys() - files:
        if split_named_in(file) and file.endswith('.json'):
            read_json(search.scan.path(file))  # stops at a split's file that was cut short
    files = [f for f in files if not _has_word(f, {'stuff'})] or files
    kind = min((formats[file] for file in files), key=PREFERENCE.index)
    files = [file for file in files if formats[file] == kind]
    if len({split_named_in(file) for file in files} - {None}) > 1:
        files = list(filter(split_named_in, files))
    # Training's order of classes holds for all.
    return read_files(search, sorted(files, key=lambda file: split_named_in(file) != 'train'))


def read_files(search: Search, files: list[str]) -> Listing:
    scan, problems = search.scan, search.problems
    exports = {file: _parse(scan.path(file), problems) for file in files}
    masks = {entry.mask for export in exports.values() for entry in export.entries}
    images = [image for image in search.images() if scan.path(image) not in masks]
    index, items = FileIndex(images), dict[str, Item]()
    for file, export in exports.items():
        path = scan.path(file)
        names = {entry.image: urllib.parse.unquote(entry.image) for entry in export.entries}
        found = {name: index.find(name, file) or index.find(n, file) for name, n in names.items()}
        located = locate_images(search, without_namesakes(search, found), path)
        for entry in export.entries:
            if not (image := located.get(entry.image)):
                continue
            split = entry.split or split_named_in(file)
            sources = [entry.mask, path] if entry.mask else [path]
            item = Item(scan.path(image), name_of(image), split, draw=entry.draw, sources=sources)
            if (other := items.setdefault(image, item)) is not item:
                problems.refuse(
                    f'{other.sources[-1]} and {path} both list {{}}: keep each image in one '
                    'place, or set ann_file.',
                    image,
                )
    tables = [export.categories for export in exports.values()]
    if search.ann_file is None:
        others = (i for i in images if i not in items and role_of(parent_of(i)) != 'mask')
        problems.warn('{n} image[ is|s are] in no annotation file (left out): {}.', *others)
    elif training := _training_file(scan.path(files[0])):
        [table] = or_raise(search.survey.of_files('classes', _categories, [training]))
        tables.insert(0, [Category(*each) for each in table])
    categories = [category for table in tables for category in table]
    used = {each.name for each in categories if not each.is_spare}
    first = exports[files[0]]
    return Listing(
        first.format,
        list(items.values()),
        split_rule='the names in or of the annotation files',
        classes=list(dict.fromkeys(each.name for each in categories if each.name in used)),
        colours={each.name: each.colour for each in categories if each.colour},
        spare_classes=[each.name for each in categories if each.name not in used],
        has_background=first.has_background,
        list_folders=() if search.ann_file else Listing.list_folders,
    )


def _has_word(file: str, words: set[str]) -> bool:
    return not words.isdisjoint(words_in(base_name(file)))


def _format(path: str) -> str | None:
    if path.lower().endswith('.xml'):
        return cvat.FORMAT if mentions(path, '<annotations>') else None
    if not mentions(path, '"images"', '"annotations"', '"file_name"'):
        return None
    return coco.PANOPTIC if mentions(path, '"segments_info"') else coco.FORMAT


def _parse(path: str, problems: Problems) -> Export:
    return cvat.parse(path) if path.lower().endswith('.xml') else coco.parse(path, problems)


def _categories(path: str) -> list[Category]:
    return _parse(path, Problems()).categories


def _training_file(path: str) -> str | None:
    """The training split's file beside a held-out one's, so that both number classes alike."""
    head, tail = Path(path).parent.parent, str(Path(Path(path).parent.name, Path(path).name))
    others = (re.sub('validation|valid|val|testing|test', w, tail) for w in ('train', 'training'))
    return next((str(head / o) for o in others if o != tail and (head / o).is_file()), None)
