"""LabelMe: a JSON file of shapes for each image."""

import base64
import functools
import hashlib
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...utils.atomic import write_atomic
from ...utils.errors import InputError
from ..masks.drawing import (
    IGNORE_NAME,
    Annotation,
    Drawing,
    dots,
    ellipse,
    embedded_mask,
    line,
    pasted,
    rectangle,
)
from ..pages import check_size
from ..scan import FileIndex, base_name, is_image, name_of, parent_of, read_lines
from ..survey import cache_file
from .folders import splits_of_folders
from .listing import (
    Item,
    JsonObject,
    Listing,
    Search,
    class_name,
    locate_images,
    mentions,
    only_one,
    parsing,
    read_json,
    without_namesakes,
)

FORMAT = 'LabelMe JSON'


class Header(NamedTuple):
    """`embedded` is a digest of the image inside the file, if there is one."""

    image: str
    labels: list[str]
    embedded: str | None


def find(search: Search) -> Listing | None:
    scan, problems = search.scan, search.problems
    files = scan.with_suffix('.json')
    headers = search.survey.of_files('LabelMe files', _header, list(map(scan.path, files)))
    if not any(headers):
        return None
    images = search.images()
    index, items, names = FileIndex(images), dict[str, Item](), set[str]()
    splits = splits_of_folders([*images, *files])
    described: dict[str, Header] = {}
    for file, header in zip(files, headers, strict=True):
        if isinstance(header, InputError):
            problems.failed(scan.path(file), str(header))
        elif header:
            described[file] = Header(*header)
        elif index.find(file[: -len('.json')], file):
            read_json(scan.path(file))  # stops at an image's file that was cut short
    # Renaming an image and its file leaves the old name inside, but not the extension.
    own = {f: f[:-5] + Path(h.image).suffix * is_image(h.image) for f, h in described.items()}
    found = {own[f]: index.find(own[f], f) or index.find(h.image, f) for f, h in described.items()}
    found = without_namesakes(search, found)
    located = locate_images(search, {n: files for n, files in found.items() if files}, 'LabelMe')
    for file, header in described.items():
        path, image = scan.path(file), located.get(own[file])
        if not (image or header.embedded):
            problems.warn('{n} LabelMe file[ has|s have] no image (left out): {}.', path)
            continue
        name = name_of(image or own[file])
        image = image or _unpacked(search, own[file], path, str(header.embedded))
        split = splits.get(parent_of(image)) or splits[parent_of(file)]
        draw = functools.partial(_drawing, path)
        item = Item(scan.path(image), name, split, draw=draw, sources=[path])
        if (other := items.setdefault(image, item)) is not item:
            raise InputError(f'{other.sources[0]} and {path} both describe {image}: keep one.')
        names.update(header.labels)
    unlabelled = [
        Item(scan.path(p), name_of(p), splits[parent_of(p)]) for p in images if p not in items
    ]
    lists = list(map(scan.path, scan.named('labels.txt', 'classes.txt')))
    listed = map(class_name, read_lines(only_one(lists, 'the classes')) if lists else ())
    classes = [name for name in dict.fromkeys([*listed, *sorted(names)]) if name != IGNORE_NAME]
    return Listing(FORMAT, [*items.values(), *unlabelled], classes=classes)


def _header(path: str) -> Header | None:
    if not mentions(path, '"shapes"'):
        return None
    content = read_json(path)
    with parsing(path, FORMAT):
        labels = sorted({class_name(shape['label']) for shape in content['shapes']})
        embedded = content.get('imageData') or None
        digest = embedded and hashlib.sha256(embedded.encode()).hexdigest()
        return Header(str(content.get('imagePath') or ''), labels, digest)


def _unpacked(search: Search, name: str, path: str, digest: str) -> str:
    """The image inside `path`, as a file in the cache: the data's folder may be read-only."""
    name = base_name(name) if is_image(name) else f'{base_name(name)}.png'
    file = cache_file('images', search.scan.root, digest + search.scan.relative(path), '') / name
    if not file.is_file():
        with parsing(path, FORMAT):
            content = base64.b64decode(read_json(path)['imageData'])
        try:
            write_atomic(file, content)
        except OSError as error:
            raise InputError(
                f'Cannot unpack the image in {path} to {file} ({error.strerror}): put the image '
                'files beside their JSON files.'
            ) from None
    return str(file)


def _drawing(path: str) -> Drawing:
    content = read_json(path)
    with parsing(path, FORMAT):
        size = int(content.get('imageHeight') or 0), int(content.get('imageWidth') or 0)
        check_size(size, f'The image in {path}')
        shapes = enumerate(content['shapes'], 1)
        annotations = [_annotation(shape, number, size, path) for number, shape in shapes]
    return Drawing(annotations, size if all(size) else None)


def _annotation(shape: JsonObject, number: int, size: tuple[int, int], path: str) -> Annotation:
    annotation = Annotation(
        class_name(shape['label']), f'shape {number}', group=shape.get('group_id'), layer=number
    )
    kind, points = shape.get('shape_type') or 'polygon', np.array(shape['points'], float)
    if kind == 'mask':  # a PNG of its box
        left, top = map(int, points[0])
        return annotation._replace(runs=pasted(embedded_mask(shape['mask'], 'L'), left, top, size))
    if kind == 'rectangle' and len(points) == 2:
        polygons = [rectangle(*points.ravel())]
    elif kind == 'circle':
        polygons = [ellipse(points[0], [math.dist(*points)] * 2)]
    elif kind in ('point', 'points'):
        polygons = dots(points)
    elif kind in ('line', 'linestrip'):
        polygons = line(points)
    elif kind in ('polygon', 'rectangle', 'oriented_rectangle', 'quadrilateral', 'rotation'):
        polygons = [points]
    else:
        raise InputError(f'{path} has a shape of the unknown type {kind!r}: draw it as a polygon.')
    return annotation._replace(polygons=polygons)
