"""Label Studio: its JSON export, with the brush PNGs or the regions inside it."""

import functools
import re
import urllib.parse
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...utils.errors import InputError
from ..masks.drawing import (
    IGNORE_NAME,
    Annotation,
    Drawing,
    dots,
    ellipse,
    embedded_mask,
    line,
    rectangle,
    turned,
)
from ..masks.file import MaskFile
from ..masks.regions import encode_mask
from ..pages import check_size
from ..scan import (
    FileIndex,
    base_name,
    composed,
    is_image,
    name_of,
    parent_of,
    read_bytes,
    split_named_in,
)
from ..survey import or_raise
from .folders import splits_of_folders
from .listing import (
    Item,
    JsonObject,
    Listing,
    Search,
    class_name,
    id_of,
    locate_images,
    parsing,
    read_json,
    without_namesakes,
)

FORMAT = 'Label Studio JSON'
# task-1-annotation-2-by-USER-CONTROL-LABEL-0.png
BRUSH_FILE = re.compile(r'task-(\d+)-annotation-(\d+)-by-[^-]*-[^-]*-(.+)-\d+\.png')
UPLOAD_PREFIX = re.compile(r'(?<![^/])[0-9a-f]{8}-(?=[^/]*$)')
GEOMETRY = ('rle', 'imageDataURL', 'points', 'vertices', 'x', 'y', 'width', 'height', 'radiusX')


class Result(NamedTuple):
    """A region: a brush PNG's path, or its value in the JSON. `name` is None if it has no label."""

    name: str | None
    value: str | JsonObject


class Task(NamedTuple):
    id: str
    image: str
    annotations: dict[int, list[Result]]
    path: str


Brushes = dict[str, dict[int, list[Result]]]  # by task and annotation


def find(search: Search) -> Listing | None:
    """Where there are brush PNGs."""
    scan = search.scan
    brushes: Brushes = defaultdict(lambda: defaultdict(list))
    for file in scan.images:
        if 'task-' in file and (match := BRUSH_FILE.fullmatch(base_name(file))):
            brushes[match[1]][int(match[2])].append(Result(class_name(match[3]), scan.path(file)))
    if not brushes:
        return None
    if listing := find_in_json(search, brushes):
        return listing
    raise InputError(
        f"{scan.root} has Label Studio's brush masks, whose names do not say which image they "
        'belong to: also export the project as JSON-MIN, and put that file in the folder.'
    )


def find_in_json(search: Search, brushes: Brushes | None = None) -> Listing | None:
    scan, problems, brushes = search.scan, search.problems, brushes or {}
    tasks = list(_tasks(search, brushes))
    results = [r for task in tasks for each in task.annotations.values() for r in each]
    if not results:
        return None
    problems.warn(
        '{n} Label Studio task[ has|s have] brush masks, but no entry in the JSON (left out): {}.',
        *sorted(brushes.keys() - {task.id for task in tasks}),
    )
    names = {result.name for result in results if result.name}
    images = [file for file in search.images() if not BRUSH_FILE.fullmatch(base_name(file))]
    # An upload gets a random prefix, and underscores for spaces.
    index, uploaded = FileIndex(images), {_as_uploaded(file): file for file in images}
    renamed, splits = FileIndex(uploaded), splits_of_folders(images)
    items = {file: Item(scan.path(file), name_of(file), splits[parent_of(file)]) for file in images}
    by_image: dict[str, dict[int, tuple[list[Result], str]]] = defaultdict(dict)
    found = {
        task.image: index.find(task.image)
        or [uploaded[f] for f in renamed.find(_as_uploaded(UPLOAD_PREFIX.sub('', task.image)))]
        for task in tasks
    }
    located = locate_images(search, without_namesakes(search, found), tasks[0].path)
    for task in (task for task in tasks if task.image in located):
        by_image[located[task.image]] |= {n: (r, task.path) for n, r in task.annotations.items()}
    is_split = len({task.path for task in tasks}) > 1
    for file, annotations in ((f, each) for f, each in by_image.items() if each):
        item, drawn = items[file], [number for number, each in annotations.items() if each[0]]
        if len(drawn) > 1:
            problems.warn(
                '{n} image[ has|s have] several annotations (the newest is used): {}.', file
            )
        results, path = annotations[max(drawn or annotations)]
        if names and not all(result.name for result in results):
            problems.warn('{n} image[ has|s have] a region with no label (ignored): {}.', file)
        item.draw = functools.partial(
            _drawing, results, IGNORE_NAME if names else 'object', file, path
        )
        item.sources = [*(value for _, value in results if isinstance(value, str)), path]
        item.split = item.split or (split_named_in(scan.relative(path)) if is_split else None)
    return Listing(FORMAT, list(items.values()), classes=sorted(names or {'object'}))


def _tasks(search: Search, brushes: Brushes) -> Iterator[Task]:
    files = [search.scan.path(f) for f in search.scan.with_suffix('.json') if f.count('/') <= 2]
    are_lists = or_raise(search.survey.of_files('JSON lists', _is_list, files))
    for path in (file for file, is_list in zip(files, are_lists, strict=True) if is_list):
        with parsing(path, FORMAT):
            for task in read_json(path):
                if isinstance(task, dict) and 'id' in task and (image := _image_of(task, path)):
                    annotations = _annotations(task)
                    for number, strokes in brushes.get(id_of(task['id']), {}).items():
                        others = [r for r in annotations.get(number, []) if 'rle' not in r.value]
                        annotations[number] = strokes + others
                    yield Task(id_of(task['id']), image, annotations, path)


def _is_list(path: str) -> bool:
    return read_bytes(path).lstrip(b'\xef\xbb\xbf\xff\xfe\0 \t\r\n').startswith(b'[')


def _image_of(task: JsonObject, path: str) -> str | None:
    """From an upload's path, a URL, or `/data/local-files/?d=PATH`."""
    texts = {key: text for key, text in task.get('data', task).items() if isinstance(text, str)}
    paths = {
        k: urllib.parse.unquote(t.rpartition('?d=')[2].partition('?')[0]) for k, t in texts.items()
    }
    images = {key: image for key, image in paths.items() if is_image(image)}
    if 'image' not in images and len(set(map(base_name, images.values()))) > 1:
        raise InputError(
            f'A task in {path} has several images ({", ".join(images)}): rename the key of the '
            'labelled one to "image".'
        )
    return images.get('image') or next(iter(images.values()), None)


def _as_uploaded(path: str) -> str:
    return re.sub(r'[^-\w./]', '', composed(path).replace(' ', '_'))


def _annotations(task: JsonObject) -> dict[int, list[Result]]:
    """JSON-MIN has a row for each annotation, with a list for each tool."""
    if (annotations := task.get('annotations', task.get('completions'))) is not None:
        return {
            int(each.get('id', 0)): _regions([r | r.get('value', {}) for r in each['result']])
            for each in annotations
            if not each.get('was_cancelled')
        }
    values = [each for value in task.values() if isinstance(value, list) for each in value]
    return {int(task['annotation_id']): _regions(values)} if task.get('annotation_id') else {}


def _regions(values: list[object]) -> list[Result]:
    """A region is listed again for each tool that says something about it."""
    regions: dict[str, Result] = {}
    for value in values:
        if not isinstance(value, dict):
            continue
        labels = next((v for key, v in value.items() if key.endswith('labels') and v), None)
        shape = [value.get(key) for key in GEOMETRY]
        is_region = shape != [None] * len(shape) or (labels and 'original_width' in value)
        if is_region and (labels or repr(shape) not in regions):
            regions[repr(shape)] = Result(labels and class_name('-'.join(labels)), value)
    return list(regions.values())


def _drawing(results: list[Result], unnamed: str, image: str, path: str) -> Drawing:
    annotations, size = [], None
    for number, (name, value) in enumerate(results, 1):
        annotation = Annotation(name or unnamed, f'region {number} of {image}')
        if isinstance(value, str):
            opacity = MaskFile.read(value).strength
            size = opacity.shape
            annotations.append(annotation._replace(runs=encode_mask(opacity > opacity.max() / 2)))
            continue
        with parsing(path, FORMAT):
            size = int(value['original_height']), int(value['original_width'])
            check_size(size, f'An image in {path}')
            annotations.append(_with_shape(annotation, value, size, path))
    return Drawing(annotations, size)


def _with_shape(
    annotation: Annotation, value: JsonObject, size: tuple[int, int], path: str
) -> Annotation:
    if 'rle' in value:
        opacity = _unpack(value['rle'], size)
        return annotation._replace(runs=encode_mask(opacity > opacity.max() / 2))
    if 'imageDataURL' in value:
        mask = embedded_mask(value['imageDataURL'].rpartition(',')[2], 'A')
        return annotation._replace(runs=encode_mask(mask))
    percent, degrees = np.array(size[::-1]) / 100, value.get('rotation') or 0
    if 'points' in value:
        return annotation._replace(polygons=[value['points'] * percent])
    if 'vertices' in value and not any(each.get('isBezier') for each in value['vertices']):
        return _with_vector(annotation, value, percent)
    if 'x' not in value:
        raise InputError(
            f'{path} has a region of a kind that is not read ({value.get("type", "a curve")}): '
            'draw it with a polygon, an ellipse or a brush.'
        )
    anchor = [value['x'], value['y']] * percent
    if 'radiusX' in value:
        radii = [value['radiusX'], value['radiusY']] * percent
        return annotation._replace(polygons=[ellipse(anchor, radii, degrees)])
    if 'height' not in value:
        return annotation._replace(polygons=dots([anchor]), is_rough=True)
    box = rectangle(*anchor, *(anchor + [value['width'], value['height']] * percent))
    return annotation._replace(polygons=[turned(box, anchor, degrees)], is_rough=True)


def _with_vector(annotation: Annotation, value: JsonObject, scale: np.ndarray) -> Annotation:
    """Each vertex names the one that it is joined to, so their order is not the outline's."""
    vertices = value['vertices']
    points = np.array([[each['x'], each['y']] for each in vertices]) * scale
    places = {each['id']: place for place, each in enumerate(vertices) if 'id' in each}
    before = (places.get(each.get('prevPointId')) for each in vertices)
    edges = [(other, place) for place, other in enumerate(before) if other is not None]
    edges = edges or list(pairwise(range(len(points))))
    if not value.get('closed'):
        strokes = [part for edge in edges for part in line(points[list(edge)])]
        return annotation._replace(polygons=dots(points) + strokes, is_rough=True)
    neighbours = defaultdict(list)
    for one, other in edges:
        neighbours[one].append(other)
        neighbours[other].append(one)
    outline = [min(neighbours, key=lambda place: len(neighbours[place]))]
    while onward := [place for place in neighbours.pop(outline[-1]) if place in neighbours]:
        outline.append(onward[0])
    if len(outline) < len(points):
        raise ValueError('a closed vector has a branch or a gap')
    return annotation._replace(polygons=[points[outline]])


def _unpack(packed: list[int], size: tuple[int, int]) -> np.ndarray:
    """The opacity of a stroke, which is stored as RGBA bytes in runs of varying bit lengths."""
    data, position = bytes(packed) + bytes(5), 0

    def take(count: int) -> int:
        nonlocal position
        if position + count > 8 * len(packed):
            raise ValueError('a brush stroke is cut short')
        window = int.from_bytes(data[position // 8 : position // 8 + 5], 'big')
        window >>= 40 - position % 8 - count
        position += count
        return window & ((1 << count) - 1)

    total, value_bits = take(32), take(5) + 1
    if total != 4 * size[0] * size[1]:
        raise ValueError('a brush stroke is not the size of its image')
    length_bits = [take(4) + 1 for _ in range(4)]
    values = bytearray()
    while len(values) < total:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        values += (
            bytes([take(value_bits)]) * length
            if repeats
            else bytes(take(value_bits) for _ in range(length))
        )
    return np.frombuffer(values, np.uint8)[3:total:4].reshape(size)
