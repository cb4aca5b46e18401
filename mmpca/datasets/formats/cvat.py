"""CVAT's own XML, "CVAT for images 1.1"."""

import functools
from xml.etree import ElementTree

import cv2
import numpy as np

from ...utils.errors import InputError
from ..masks.drawing import Annotation, Drawing, dots, ellipse, line, pasted, rectangle, turned
from ..scan import read_xml, split_named_in
from .listing import Category, Entry, Export, class_name, colour_of, parsing

FORMAT = 'CVAT XML'


def parse(path: str) -> Export:
    root = read_xml(path)
    if root.find('track') is not None:
        raise InputError(
            f'{path} is "CVAT for video", which does not name its images: export it as "CVAT for '
            'images 1.1", with "Save images" on.'
        )
    with parsing(path, FORMAT):
        # The labels of tags, and of a skeleton's points, are spare.
        categories = [
            Category(
                class_name(label.findtext('name')),
                colour_of(label.findtext('color')),
                label.findtext('type') == 'tag' or bool(label.findtext('parent')),
            )
            for label in root.iterfind('meta//labels/label')
        ]
        shapes = (shape for shape in root.iterfind('image/*') if shape.tag != 'tag')
        drawn = {class_name(shape.attrib['label']) for shape in shapes}
        entries = []
        for image in root.iterfind('image'):
            # A project keeps the images of each subset in a folder of that name.
            subset, draw = image.get('subset', ''), functools.partial(_drawing, image, path)
            name = f'{subset}/{image.attrib["name"]}'.lstrip('/')
            entries.append(Entry(name, draw, split_named_in(subset)))
    return Export(FORMAT, categories + list(map(Category, sorted(drawn))), entries)


def _drawing(image: ElementTree.Element, path: str) -> Drawing:
    with parsing(path, FORMAT):
        size = int(image.attrib['height']), int(image.attrib['width'])
        return Drawing(
            [_annotation(shape, image.attrib['name'], size, path) for shape in image], size
        )


def _annotation(
    shape: ElementTree.Element, image: str, size: tuple[int, int], path: str
) -> Annotation:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    kind, degrees = shape.tag, float(shape.get('rotation', 0))
    annotation = Annotation(
        class_name(shape.attrib['label']),
        f'a {kind} of {image}',
        is_rough=kind not in ('polygon', 'ellipse', 'mask'),
        group=shape.get('group_id'),
        layer=int(shape.get('z_order', 0)),
    )
    # A skeleton has its points inside it.
    listed = ';'.join(each.attrib['points'] for each in shape.iter() if 'points' in each.attrib)
    points = np.array(listed.replace(';', ' ').replace(',', ' ').split(), float).reshape(-1, 2)
    if kind == 'mask':
        # Run lengths within its box, row by row, starting with the background.
        left, top, width, height = map(int, numbers('left', 'top', 'width', 'height'))
        runs = [int(run) for run in shape.attrib['rle'].split(',')]
        if sum(runs) != width * height or sum(runs) > 4 * size[0] * size[1]:
            raise ValueError('a mask does not have the size of its box')
        patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
        return annotation._replace(runs=pasted(patch, left, top, size))
    if kind == 'polygon':
        polygons = [points]
    elif kind == 'ellipse':
        polygons = [ellipse(numbers('cx', 'cy'), numbers('rx', 'ry'), degrees)]
    elif kind == 'box':
        corners = rectangle(*numbers('xtl', 'ytl', 'xbr', 'ybr'))
        polygons = [turned(corners, corners.mean(axis=0), degrees)]
    elif kind == 'cuboid':
        ends = [f'{corner}{face}' for corner in ('tl', 'bl', 'tr', 'br') for face in '12']
        polygons = [cv2.convexHull(np.array([numbers(f'x{e}', f'y{e}') for e in ends], np.float32))]
    elif kind in ('polyline', 'points', 'skeleton', 'tag'):
        polygons = line(points) if kind == 'polyline' else dots(points)
    else:
        raise InputError(
            f'{path} has a shape of the unknown type {kind!r}: export "Segmentation mask 1.1".'
        )
    return annotation._replace(polygons=polygons)
