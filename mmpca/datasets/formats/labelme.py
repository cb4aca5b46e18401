"""LabelMe: a JSON file of shapes for each image."""

import base64
import functools
import io
import itertools
import math
from typing import Any

import numpy as np
from PIL import Image

from ...utils.errors import InputError
from ..masks.drawing import IGNORE_NAME, Drawing, Figure
from ..masks.regions import encode_mask
from ..pages import check_size
from ..scan import FileIndex, name_of, parent_of, read_lines
from .folders import splits_of_folders
from .listing import Item, Listing, Search, class_name, json_has, parsing, read_json

FORMAT = 'LabelMe JSON'
# As in LabelMe's own conversion to masks.
LINE_WIDTH, POINT_RADIUS = 10, 5


def find(search: Search) -> Listing | None:
    scan, problems = search.scan, search.problems
    files = scan.with_suffix('.json')
    headers = search.survey.of_files('LabelMe files', _header, list(map(scan.path, files)))
    if not any(headers):
        return None
    images = scan.images if search.photo_folder is None else scan.images_in(search.photo_folder)
    index, items, names = FileIndex(images), {}, set()  # type: ignore[var-annotated]
    splits = splits_of_folders([*images, *files])
    for file, header in zip(files, headers, strict=True):
        path = scan.path(file)
        if isinstance(header, InputError):
            problems.failed(path, str(header))
        elif not header and index.find(file[: -len('.json')], file):
            read_json(path)  # stops at an image's file that was cut short
        elif header:
            # Renaming an image and its file leaves the old name inside.
            found = index.find(file[: -len('.json')], file) or index.find(header['image'], file)
            if len(found) != 1:
                problems.warn(
                    '{n} LabelMe file[ has|s have] no image, or several (left out): {}.', path
                )
                continue
            [photo] = found
            split = splits[parent_of(photo)] or splits[parent_of(file)]
            draw = functools.partial(_drawing, path)
            item = Item(scan.path(photo), name_of(photo), split, draw=draw, sources=[path])
            if (other := items.setdefault(photo, item)) is not item:
                raise InputError(
                    f'{other.sources[0]} and {path} both describe {photo}: remove one.'
                )
            names.update(header['labels'])
    unlabelled = [
        Item(scan.path(p), name_of(p), splits[parent_of(p)]) for p in images if p not in items
    ]
    listed = [class_name(line) for file in scan.named('labels.txt', 'classes.txt')[:1]
              for line in read_lines(scan.path(file))]  # fmt: skip
    classes = [name for name in dict.fromkeys([*listed, *sorted(names)]) if name != IGNORE_NAME]
    return Listing(FORMAT, [*items.values(), *unlabelled], classes=classes)


def _header(path: str) -> dict[str, Any] | None:
    if not json_has(path, 'shapes'):
        return None
    content = read_json(path)
    with parsing(path, FORMAT):
        labels = sorted({_label(shape) for shape in content['shapes']})
        return dict(image=str(content.get('imagePath') or ''), labels=labels)


def _label(shape: dict) -> str:
    return class_name(shape['label'])


def _drawing(path: str) -> Drawing:
    content = read_json(path)
    with parsing(path, FORMAT):
        size = int(content.get('imageHeight') or 0), int(content.get('imageWidth') or 0)
        check_size(size, f'The image in {path}')
        figures = [
            _figure(shape, number, size) for number, shape in enumerate(content['shapes'], 1)
        ]
    return Drawing(figures, size if all(size) else None, in_order=True)


def _figure(shape: dict, number: int, size: tuple[int, int]) -> Figure:
    figure = Figure(_label(shape), f'shape {number}', group=shape.get('group_id'))
    kind, points = shape.get('shape_type') or 'polygon', np.array(shape['points'], float)
    if kind == 'mask':
        return figure._replace(runs=encode_mask(_pasted(shape['mask'], points[0], size)))
    polygons: list[Any]
    if kind == 'rectangle' and len(points) == 2:
        (left, top), (right, bottom) = points
        polygons = [[left, top, right, top, right, bottom, left, bottom]]
    elif kind == 'circle':
        polygons = [_disc(points[0], math.dist(*points))]
    elif kind in ('point', 'points'):
        polygons = [_disc(point, POINT_RADIUS) for point in points]
    elif kind in ('line', 'linestrip'):
        polygons = [_stroke(start, end) for start, end in itertools.pairwise(points)]
        polygons += [_disc(joint, LINE_WIDTH / 2) for joint in points[1:-1]]
    else:
        polygons = [points]
    return figure._replace(polygons=polygons)


def _pasted(encoded: str, corner: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A mask shape is a PNG of its box."""
    left, top = map(int, corner)
    canvas = Image.new('L', size[::-1])
    try:
        canvas.paste(Image.open(io.BytesIO(base64.b64decode(encoded))), (left, top))
    except OSError as error:
        raise ValueError('a mask shape is damaged') from error
    return np.asarray(canvas) > 0


def _disc(centre: np.ndarray, radius: float) -> Any:
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _stroke(start: np.ndarray, end: np.ndarray) -> Any:
    side = (end - start)[::-1] * [1, -1] * LINE_WIDTH / 2 / (math.dist(start, end) or 1)
    return [start + side, end + side, end - side, start - side]
