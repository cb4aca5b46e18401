"""COCO JSON: polygons, run lengths and crowds."""

import functools
import re
import urllib.parse
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from ...utils.errors import InputError
from ..masks.drawing import Drawing, Figure
from ..scan import (
    FileIndex,
    base_name,
    name_of,
    parent_of,
    split_named_in,
    words_in,
)
from ..survey import or_raise
from .listing import Item, Listing, Search, class_name, id_of, json_has, parsing, read_json

FORMAT = 'COCO JSON'
# The other tasks' files in COCO's own folder.
OTHER_TASKS = {'captions', 'keypoints', 'stuff', 'panoptic', 'info'}
# More JSON files than this in one folder are one for each image, and so not COCO's.
MAX_FILES = 30


def find(search: Search) -> Listing | None:
    scan = search.scan
    files = [file for file in scan.with_suffix('.json') if file.count('/') <= 2]
    per_folder = Counter(map(parent_of, files))
    files = [file for file in files if per_folder[parent_of(file)] <= MAX_FILES]
    verdicts = search.survey.of_files('JSON files', _is_coco, list(map(scan.path, files)))
    others = [file for file, is_coco in zip(files, or_raise(verdicts), strict=True) if not is_coco]
    files = [file for file in files if file not in others]
    for file in filter(split_named_in, others if files else []):
        read_json(scan.path(file))  # stops at a split's file that was cut short
    files = [file for file in files if OTHER_TASKS.isdisjoint(words_in(base_name(file)))] or files
    if len({split_named_in(file) for file in files} - {None}) > 1:
        whole = [file for file in files if not split_named_in(file)]
        search.problems.warn('{} names no split while other files do, and is left out.', *whole)
        files = [file for file in files if file not in whole]
    # Training's order of classes holds for all.
    files.sort(key=lambda file: split_named_in(file) != 'train')
    return read_files(search, files) if files else None


def read_files(search: Search, files: list[str]) -> Listing:
    scan, problems = search.scan, search.problems
    images = scan.images if search.photo_folder is None else scan.images_in(search.photo_folder)
    index, items = FileIndex(images), {}  # type: ignore[var-annotated]
    tables = []
    if search.ann_file is not None and (training := _training_file(scan.path(files[0]))):
        tables += or_raise(search.survey.of_files('COCO classes', _read_categories, [training]))
    for file in files:
        path = scan.path(file)
        content = read_json(path)
        with parsing(path, FORMAT):
            tables.append(_categories(content, path))
            figures = _annotations_by_image(search, content, path)
            for image in content['images']:
                if (photo := _find_photo(search, index, image, file)) is None:
                    continue
                size = int(float(image.get('height') or 0)), int(float(image.get('width') or 0))
                draw = functools.partial(_drawing, figures[id_of(image['id'])], size, path)
                item = Item(
                    scan.path(photo),
                    name_of(photo),
                    split_named_in(file),
                    draw=draw,
                    sources=[path],
                )
                if (other := items.setdefault(photo, item)) is not item:
                    problems.refuse(
                        f'{other.sources[0]} and {path} both list {{}}: keep each image in one '
                        'place, or set ann_file.',
                        photo,
                    )
    if search.ann_file is None:
        problems.warn(
            '{n} image[ is|s are] in no COCO file (left out): {}.',
            *(image for image in images if image not in items),
        )
    used = {name for table in tables for name, facts in table.items() if facts['count']}
    merged = {name: facts for table in tables for name, facts in table.items()}
    parents = [name for name, facts in merged.items() if facts['is_parent'] and name not in used]
    return Listing(
        FORMAT,
        list(items.values()),
        split_rule='the names of the COCO files',
        classes=[name for name in merged if name not in parents],
        colours={name: facts['colour'] for name, facts in merged.items() if facts['colour']},
        spare_classes=parents,
        list_folders=() if search.ann_file or len(files) > 1 else Listing.list_folders,
    )


def _is_coco(path: str) -> bool:
    return json_has(path, 'images', 'annotations', 'file_name')


def _training_file(path: str) -> str | None:
    """The training split's file beside a held-out one's, so that both number classes alike."""
    head, tail = Path(path).parent.parent, Path(Path(path).parent.name, Path(path).name)
    other = head / re.sub('validation|valid|val|testing|test', 'train', str(tail))
    return str(other) if other != Path(path) and other.is_file() else None


def _names(content: dict, path: str) -> dict[str, str]:
    """By id, in the order of the ids."""
    names: dict[str, str] = {}
    for category in content['categories']:
        key, name = id_of(category['id']), class_name(category['name'])
        if names.setdefault(key, name) != name:
            raise InputError(
                f'{path} gives the id {key} to both {names[key]} and {name}: give each category '
                'its own.'
            )
    return dict(sorted(names.items(), key=lambda pair: (len(pair[0]), pair[0])))


def _read_categories(path: str) -> dict[str, dict[str, Any]]:
    with parsing(path, FORMAT):
        return _categories(read_json(path), path)


def _categories(content: dict, path: str) -> dict[str, dict[str, Any]]:
    names = _names(content, path)
    counts = Counter(names[id_of(each['category_id'])] for each in content['annotations'])
    by_name = {class_name(each['name']): each for each in content['categories']}
    parents = {class_name(each.get('supercategory') or 'none') for name, each in by_name.items()
               if each.get('supercategory') != name}  # fmt: skip
    return {
        name: dict(count=counts[name], is_parent=name in parents, colour=_colour(by_name[name]))
        for name in names.values()
    }


def _colour(category: dict) -> list[int] | None:
    colour = category.get('color')
    if isinstance(colour, str) and re.fullmatch('#[0-9a-fA-F]{6}', colour):
        return list(bytes.fromhex(colour[1:]))
    return list(map(int, colour)) if isinstance(colour, list) and len(colour) == 3 else None


Annotation = tuple[dict, str, bool]  # with its class, and whether it is a crowd


def _annotations_by_image(search: Search, content: dict, path: str) -> dict[str, list[Annotation]]:
    names = _names(content, path)
    found: dict[str, list[Annotation]] = {id_of(image['id']): [] for image in content['images']}
    if len(found) < len(content['images']):
        raise InputError(f'Two images in {path} have the same id: give each its own.')
    marks = defaultdict(list)
    for each in content['annotations']:
        marks[names[id_of(each['category_id'])]].append(_is_marked_as_crowd(each))
    # CVAT marks every brush mask as a crowd. Real crowds are a small part of their class.
    single = [name for name, marked in marks.items() if 2 * sum(marked) > len(marked)]
    search.problems.warn(
        f'{path} marks most objects of {{}} as crowds, as some tools do for any brush mask: they '
        'are read as single objects.',
        *single,
    )
    for each in content['annotations']:
        name, image = names[id_of(each['category_id'])], id_of(each['image_id'])
        if image in found:
            found[image].append((each, name, name not in single and _is_marked_as_crowd(each)))
        else:
            search.problems.warn(
                f'{{n}} annotation[|s] in {path} [belongs|belong] to no image (left out): {{}}.',
                f'annotation {each.get("id")}',
            )
    return found


def _is_marked_as_crowd(annotation: dict) -> bool:
    return annotation.get('iscrowd') in (1, '1', 'true')


def _find_photo(search: Search, index: FileIndex, image: dict, file: str) -> str | None:
    written = str(image['file_name'])
    found = index.find(written, file) or index.find(urllib.parse.unquote(written), file)
    if len(found) == 1:
        return found[0]
    where = search.scan.root / (search.photo_folder or '')
    state = 'fits several files in' if found else 'is not in'
    search.problems.refuse(
        f'{search.scan.path(file)} lists {{}}, which {state} {where}: put the images there, or '
        'set photo_folder.',
        written,
    )
    return None


def _drawing(annotations: list[Annotation], size: tuple[int, int], path: str) -> Drawing:
    with parsing(path, FORMAT):
        figures = [_figure(*annotation) for annotation in annotations]
    return Drawing(figures, size if all(size) else None)


def _figure(annotation: dict, name: str, crowd: bool) -> Figure:
    figure = Figure(name, f'annotation {annotation.get("id")}', crowd=crowd)
    stored = annotation.get('segmentation')
    if isinstance(stored, list) and len(stored) == 1 and isinstance(stored[0], dict):
        [stored] = stored
    if isinstance(stored, dict) and stored:
        return figure._replace(runs=dict(size=list(stored['size']), counts=stored['counts']))
    if not stored or stored == [[]]:
        left, top, width, height = map(float, annotation.get('bbox') or [0] * 4)
        return figure._replace(box=(left, top, left + width, top + height))
    # One polygon may come with no list around it, flat or as pairs.
    if not isinstance(stored[0], list) or all(_is_point(each) for each in stored):
        stored = [stored]
    return figure._replace(polygons=stored)


def _is_point(value: list) -> bool:
    return len(value) == 2 and not isinstance(value[0], list)
