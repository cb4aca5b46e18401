"""COCO JSON: polygons, run lengths and crowds, and the panoptic format."""

import functools
import os
from collections import defaultdict

import numpy as np

from ...utils.errors import InputError
from ..images import read_pixels
from ..masks.drawing import Annotation, Drawing, rectangle
from ..masks.regions import encode_mask
from ..problems import Problems
from .listing import (
    Category,
    Entry,
    Export,
    JsonObject,
    class_name,
    colour_of,
    id_of,
    parsing,
    read_json,
)

FORMAT, PANOPTIC = 'COCO JSON', 'COCO panoptic JSON'
# Segments that cover more of their images than this leave no background.
STUFF_SHARE = 0.9

Labelled = tuple[JsonObject, str, bool]  # an annotation, its class, and whether it is a crowd


def parse(path: str, problems: Problems) -> Export:
    content = read_json(path)
    with parsing(path, FORMAT):
        masks = {
            id_of(each['image_id']): f'{os.path.splitext(path)[0]}/{each["file_name"]}'
            for each in content['annotations']
            if 'segments_info' in each
        }
        if masks:
            content['annotations'] = [
                segment | {'image_id': each['image_id']}
                for each in content['annotations']
                for segment in each['segments_info']
            ]
        by_image, entries = _annotations_by_image(content, path, problems), []
        for image in content['images']:
            key = id_of(image['id'])
            size = int(float(image.get('height') or 0)), int(float(image.get('width') or 0))
            draw = functools.partial(_drawing, by_image[key], size, path, masks.get(key))
            entries.append(Entry(str(image['file_name']), draw, mask=masks.get(key)))
        used = {name for annotations in by_image.values() for _, name, _ in annotations}
        has_stuff = masks and _has_stuff(content)
        return Export(
            PANOPTIC if masks else FORMAT, _categories(content, used), entries, not has_stuff
        )


def _has_stuff(content: JsonObject) -> bool:
    """Where "stuff" such as the sky has classes too, what is left over is unlabelled."""
    is_stuff = [each.get('isthing') == 0 for each in content['categories']]
    if not all(is_stuff):
        return any(is_stuff)
    # Datumaro calls every class stuff, so it is the gaps that show a background.
    covered = sum(each.get('area') or 0 for each in content['annotations'])
    pixels = sum(
        float(i.get('height') or 0) * float(i.get('width') or 0) for i in content['images']
    )
    return covered > STUFF_SHARE * pixels


def _categories(content: JsonObject, used: set[str]) -> list[Category]:
    """In the order of their ids. A supercategory with no objects is spare."""
    by_id = sorted(content['categories'], key=lambda c: (len(id_of(c['id'])), id_of(c['id'])))
    parents = {
        class_name(each['supercategory'])
        for each in by_id
        if each.get('supercategory') and each['supercategory'] != each['name']
    }
    return [
        Category(name := class_name(c['name']), colour_of(c.get('color')), name in parents - used)
        for c in by_id
    ]


def _annotations_by_image(
    content: JsonObject, path: str, problems: Problems
) -> dict[str, list[Labelled]]:
    names: dict[str, str] = {}
    for category in content['categories']:
        key, name = id_of(category['id']), class_name(category['name'])
        if names.setdefault(key, name) != name:
            raise InputError(
                f'{path} gives the id {key} to both {names[key]} and {name}: give each category '
                'its own.'
            )
    found: dict[str, list[Labelled]] = {id_of(image['id']): [] for image in content['images']}
    if len(found) < len(content['images']):
        raise InputError(f'Two images in {path} have the same id: give each its own.')
    marks = defaultdict(list)
    for each in content['annotations']:
        marks[names[id_of(each['category_id'])]].append(_is_marked_as_crowd(each))
    # CVAT marks every brush mask as a crowd. Real crowds are a small part of their class.
    single = [name for name, marked in marks.items() if 2 * sum(marked) > len(marked)]
    problems.warn(
        f'{path} marks most objects of {{}} as crowds, as some tools do for any brush mask: they '
        'are read as single objects.',
        *single,
    )
    for each in content['annotations']:
        name, image = names[id_of(each['category_id'])], id_of(each['image_id'])
        if image in found:
            found[image].append((each, name, name not in single and _is_marked_as_crowd(each)))
        else:
            problems.warn(
                f'{{n}} annotation[|s] in {path} [belongs|belong] to no image (left out): {{}}.',
                f'annotation {each.get("id")}',
            )
    return found


def _is_marked_as_crowd(annotation: JsonObject) -> bool:
    return annotation.get('iscrowd') in (1, '1', 'true')


def _drawing(stored: list[Labelled], size: tuple[int, int], path: str, mask: str | None) -> Drawing:
    with parsing(path, FORMAT):
        if mask:
            stored = _with_segments(stored, mask, path)
        return Drawing([_annotation(*each) for each in stored], size if all(size) else None)


def _with_segments(segments: list[Labelled], mask: str, path: str) -> list[Labelled]:
    """A segment's id is its colour in `mask`: red + 256 × green + 256² × blue."""
    if not os.path.isfile(mask):
        raise InputError(
            f'{path} is {PANOPTIC}, whose PNG files must be in {os.path.dirname(mask)}.'
        )
    colours = read_pixels(mask)[:, :, :3].astype(np.int32)
    ids = colours @ 256 ** np.arange(colours.shape[2], dtype=np.int32)
    if unlisted := set(np.unique(ids).tolist()) - {0, *(int(each['id']) for each, *_ in segments)}:
        raise InputError(
            f'{mask} has the segment {min(unlisted)}, which {path} lacks: export again.'
        )
    return [
        (each | {'segmentation': encode_mask(ids == int(each['id']))}, name, crowd)
        for each, name, crowd in segments
    ]


def _annotation(stored: JsonObject, name: str, crowd: bool) -> Annotation:
    annotation = Annotation(name, f'annotation {stored.get("id")}', crowd=crowd)
    shape = stored.get('segmentation')
    if isinstance(shape, list) and len(shape) == 1 and isinstance(shape[0], dict):
        [shape] = shape
    if isinstance(shape, dict) and shape:
        return annotation._replace(runs={'size': list(shape['size']), 'counts': shape['counts']})
    if not shape or shape == [[]]:
        left, top, width, height = map(float, stored.get('bbox') or [0] * 4)
        box = rectangle(left, top, left + width, top + height)
        return annotation._replace(polygons=[box], is_rough=True)
    # One polygon may come with no list around it, flat or as pairs.
    is_bare = not isinstance(shape[0], list) or all(
        len(each) == 2 and not isinstance(each[0], list) for each in shape
    )
    return annotation._replace(polygons=[shape] if is_bare else shape)
