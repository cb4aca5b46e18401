"""Label Studio: its JSON export, with the brush PNGs or the strokes and polygons inside it."""

import functools
import re
import urllib.parse
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...utils.errors import InputError
from ..masks.drawing import Drawing, Figure
from ..masks.file import MaskFile
from ..masks.regions import encode_mask
from ..pages import check_size
from ..scan import FileIndex, base_name, composed, is_image, name_of, parent_of, read_bytes
from ..survey import or_raise
from .folders import splits_of_folders
from .listing import Item, Listing, Search, class_name, id_of, parsing, read_json

FORMAT = 'Label Studio'
# task-1-annotation-2-by-USER-CONTROL-LABEL-0.png
BRUSH_FILE = re.compile(r'task-(\d+)-annotation-(\d+)-by-[^-]*-[^-]*-(.+)-\d+\.png')
UPLOAD_PREFIX = re.compile(r'(?<![^/])[0-9a-f]{8}-(?=[^/]*$)')

Strokes = list[tuple[str, Any]]  # a class, with a PNG's path or a result from the JSON


def find(search: Search) -> Listing | None:
    """Where there are brush PNGs."""
    scan = search.scan
    brushes: dict[tuple[str, int], Strokes] = defaultdict(list)
    for file in scan.images:
        if 'task-' in file and (match := BRUSH_FILE.fullmatch(base_name(file))):
            brushes[match[1], int(match[2])].append((class_name(match[3]), scan.path(file)))
    if not brushes:
        return None
    if listing := find_in_json(search, brushes):
        return listing
    raise InputError(
        f"{scan.root} has Label Studio's brush masks, whose names do not say which image they "
        'belong to: also export the project as JSON-MIN, and put that file in the folder.'
    )


def find_in_json(
    search: Search, brushes: dict[tuple[str, int], Strokes] | None = None
) -> Listing | None:
    scan, problems = search.scan, search.problems
    files = [scan.path(file) for file in scan.with_suffix('.json') if file.count('/') <= 1]
    verdicts = or_raise(search.survey.of_files('JSON lists', _is_list, files))
    tasks: dict[str, tuple[str, str]] = {}
    annotations: dict[str, dict[int, Strokes]] = defaultdict(dict)
    for path in (file for file, is_list in zip(files, verdicts, strict=True) if is_list):
        with parsing(path, f'{FORMAT} JSON'):
            for task in read_json(path):
                if isinstance(task, dict) and 'id' in task and (image := _image_of(task)):
                    tasks[id_of(task['id'])] = image, path
                    annotations[id_of(task['id'])] |= _results(task)
    if not tasks or not (brushes or any(any(each.values()) for each in annotations.values())):
        return None
    for (task, number), strokes in (brushes or {}).items():
        if task in tasks:
            polygons = [each for each in annotations[task].get(number, []) if 'points' in each[1]]
            annotations[task][number] = strokes + polygons
        else:
            problems.warn(
                '{n} mask[ is|s are] of no task in the export (left out): {}.', strokes[0][1]
            )

    images = [file for file in scan.images if not BRUSH_FILE.fullmatch(base_name(file))]
    # An upload gets a random prefix, and underscores for spaces.
    index, uploaded = FileIndex(images), {_as_uploaded(file): file for file in images}
    renamed, splits = FileIndex(uploaded), splits_of_folders(images)
    items = {file: Item(scan.path(file), name_of(file), splits[parent_of(file)]) for file in images}
    names = set()
    for task, (image, path) in tasks.items():
        found = index.find(image) or [
            uploaded[file] for file in renamed.find(_as_uploaded(UPLOAD_PREFIX.sub('', image)))
        ]
        if len(found) != 1:
            problems.refuse(
                f'{path} lists {{}}, which is no image in {scan.root}, or several: '
                'put the images there.',
                image,
            )
        elif annotations[task]:
            item, drawn = (
                items[found[0]],
                [n for n, strokes in annotations[task].items() if strokes],
            )
            if len(drawn) > 1 or item.draw:
                problems.warn(
                    '{n} image[ has|s have] several annotations, and the newest is used: {}.',
                    item.photo,
                )
            strokes = annotations[task][max(drawn)] if drawn else []
            item.draw = functools.partial(_drawing, strokes, path)
            item.sources = [*(source for _, source in strokes if isinstance(source, str)), path]
            names |= {name for name, _ in strokes}
    return Listing(FORMAT, list(items.values()), classes=sorted(names))


def _is_list(path: str) -> bool:
    return read_bytes(path).lstrip(b'\xef\xbb\xbf\xff\xfe\0 \t\r\n').startswith(b'[')


def _image_of(task: dict) -> str | None:
    """From an upload's path, a URL, or `/data/local-files/?d=PATH`."""
    for value in task.get('data', task).values():
        if isinstance(value, str):
            path = urllib.parse.unquote(value.rpartition('?d=')[2].partition('?')[0])
            if is_image(path):
                return path
    return None


def _as_uploaded(path: str) -> str:
    return re.sub(r'[^-\w./]', '', composed(path).replace(' ', '_'))


def _results(task: dict) -> dict[int, Strokes]:
    """Each annotation's strokes and polygons. JSON-MIN has a row for each annotation."""
    if 'annotations' in task:
        return {
            int(each.get('id', 0)): list(_strokes([r | r.get('value', {}) for r in each['result']]))
            for each in task['annotations']
            if not each.get('was_cancelled')
        }
    results = [each for value in task.values() if isinstance(value, list) for each in value]
    return (
        {int(task['annotation_id']): list(_strokes(results))} if task.get('annotation_id') else {}
    )


def _strokes(results: list[Any]) -> Iterator[tuple[str, Any]]:
    for result in results:
        if isinstance(result, dict) and ('rle' in result or 'points' in result):
            labels = (
                result.get('brushlabels') or result.get('polygonlabels') or result.get('labels')
            )
            if labels:
                yield class_name('-'.join(labels)), result


def _drawing(strokes: Strokes, path: str) -> Drawing:
    figures, size = [], None
    for number, (name, source) in enumerate(strokes, 1):
        figure = Figure(name, f'region {number}')
        if isinstance(source, str):
            opacity = MaskFile.read(source).strength
        else:
            with parsing(path, f'{FORMAT} JSON'):
                size = int(source['original_height']), int(source['original_width'])
                check_size(size, f'An image in {path}')
                if 'points' in source:
                    percent = np.array(source['points'], float)
                    figures.append(figure._replace(polygons=[percent / 100 * size[::-1]]))
                    continue
                opacity = _unpack(source['rle'], size)
        size = opacity.shape
        figures.append(figure._replace(runs=encode_mask(opacity > opacity.max() / 2)))
    return Drawing(figures, size)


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
