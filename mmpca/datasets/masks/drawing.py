"""Turning an image's polygons and brush strokes into regions, and counting what is left out."""

import base64
import io
import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypedDict

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...utils.errors import InputError
from ..image_coding import ImageSummary
from ..pages import check_size, turn_upright
from .frame import same_aspect, size_in_frame
from .regions import Runs, area_of, decode_mask, encode_mask, packed, visible_areas

# LabelMe's name for pixels to leave out.
IGNORE_NAME = '__ignore__'
# Coordinates up to this are shares of the image's sides.
MAX_NORMALISED = 1.5
# How many pixels a shape may overhang an image that it was drawn on.
OVERHANG = 2
# As in LabelMe's own conversion to masks.
LINE_WIDTH = 10


class Annotation(NamedTuple):
    """An object's `polygons` of x y values, or COCO's `runs`.

    Attributes:
        called: Its name in messages.
        is_rough: Whether it only shows where the object is, as a box does. Its pixels are ignored.
        group: Annotations with the same name and group are parts of one object.
        layer: Higher ones cover lower ones. Within a layer, smaller ones are on top.
    """

    name: str
    called: str
    polygons: Sequence[ArrayLike] = ()
    runs: Runs | None = None
    is_rough: bool = False
    crowd: bool = False
    group: Hashable = None
    layer: int = 0


class Drawing(NamedTuple):
    """
    Attributes:
        size: The image's (height, width), if the file says it.
        normalised: Whether the format gives coordinates from 0 to 1.
    """

    annotations: list[Annotation]
    size: Sequence[int] | None = None
    normalised: bool = False


class Rasterised(TypedDict):
    """JSON data. `order` is from the bottom, and `areas` the pixels that show, in that order."""

    regions: list[tuple[str, str, bool, Hashable]]  # name, run lengths, crowd and group
    order: list[int]
    areas: list[int]
    notes: list[tuple[str, str]]  # a warning's template, and an example


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def turned(points: np.ndarray, pivot: ArrayLike, degrees: float) -> np.ndarray:
    """Clockwise, as an image is shown."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (points - pivot) @ [[cos, sin], [-sin, cos]] + pivot


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return turned(circle * radii + centre, centre, degrees)


def dots(points: Iterable[ArrayLike]) -> list[np.ndarray]:
    return [ellipse(point, LINE_WIDTH / 2) for point in points]


def line(points: np.ndarray) -> list[np.ndarray]:
    polygons = dots(points[1:-1])
    for start, end in pairwise(points):
        side = (end - start)[::-1] * [1, -1] * LINE_WIDTH / 2 / (math.dist(start, end) or 1)
        polygons.append(np.array([start + side, end + side, end - side, start - side]))
    return polygons


def embedded_mask(encoded: str, channel: str) -> np.ndarray:
    """From a PNG in Base64, by its brightness (`L`) or its opacity (`A`)."""
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=['PNG'])
        values = np.asarray(picture.convert('LA').getchannel(channel))
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError('a mask is damaged') from error
    return values > values.max() / 2


def pasted(patch: np.ndarray, left: int, top: int, size: tuple[int, int]) -> Runs:
    canvas = Image.new('1', size[::-1])
    canvas.paste(Image.fromarray(patch), (left, top))
    return encode_mask(np.asarray(canvas) > 0)


def fitting_frames(drawing: Drawing, image: ImageSummary, allowed: Sequence[str]) -> list[str]:
    """For an image that EXIF turns on its side. Some tools record its stored size, yet show it
    upright, so the annotations have to tell."""
    stored = size_in_frame(image, 'stored')
    if not drawing.annotations or not drawing.size or same_aspect(drawing.size, image.size):
        return []
    if not same_aspect(drawing.size, stored):
        return []
    if runs := next(
        (annotation.runs for annotation in drawing.annotations if annotation.runs), None
    ):
        return [f for f in allowed if same_aspect(runs['size'], size_in_frame(image, f))]
    points = [polygon for annotation in drawing.annotations for polygon in _points(annotation)]
    reach = np.vstack([np.zeros((1, 2)), *points]).max(axis=0)[::-1] - OVERHANG
    sizes = {'stored': drawing.size, 'upright': drawing.size[::-1]}
    return [frame for frame in allowed if (reach <= sizes[frame]).all()] or list(allowed)


def rasterise(
    drawing: Drawing,
    image: ImageSummary,
    frame: str,
    dropped: Collection[str],
    paths: Sequence[str],
) -> Rasterised:
    """`paths` are those of the image and of its annotation file."""
    size = canvas = tuple(image.size)
    orientation = 1
    said = drawing.size or size
    is_sideways = image.orientation >= 5 and not same_aspect(said, size)
    if frame == 'stored' and (is_sideways or image.orientation < 5 or size[0] == size[1]):
        orientation, canvas = image.orientation, size_in_frame(image, frame)
    elif is_sideways:
        said = said[::-1]
    if not same_aspect(said, canvas):
        height, width = drawing.size or size
        raise InputError(
            f'{paths[0]} is {size[1]}×{size[0]} when upright, but {paths[1]} says '
            f'{width}×{height}: use the images as they were when labelled.'
        )
    regions, depths, notes = [], [], []
    if tuple(said) != canvas:
        notes.append(
            ('{n} image[ was|s were] labelled at another size, so shapes are scaled: {}.', paths[0])
        )
    for annotation in drawing.annotations:
        if annotation.name in dropped:
            continue
        where = f'{annotation.called} in {paths[1]}'
        try:
            runs, note = _runs(annotation, drawing.normalised, said, canvas, where)
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f'Cannot draw {where} ({error}): export it again.') from None
        if runs and orientation != 1:
            runs = encode_mask(turn_upright(decode_mask(runs, canvas), orientation))['counts']
        if note:
            notes.append((note, where))
        if runs:
            name = IGNORE_NAME if annotation.is_rough else annotation.name
            regions.append((name, runs, annotation.crowd, annotation.group))
            # A small object lies in front of a large one more often than behind it.
            depths.append((not annotation.is_rough, annotation.layer, -area_of(runs, size)))
    order = sorted(range(len(regions)), key=depths.__getitem__)
    areas = visible_areas([regions[index][1] for index in order], size)
    return Rasterised(regions=regions, order=order, areas=areas, notes=notes)


def _runs(
    annotation: Annotation, normalised: bool, said: Sequence[int], size: Sequence[int], where: str
) -> tuple[str | None, str | None]:
    """The annotation's packed run lengths at `size`, and what the user should know."""
    note = None
    if annotation.runs:
        runs = _checked_runs(annotation.runs, size, where)
    else:
        polygons = _points(annotation)
        if annotation.is_rough:
            note = (
                '{n} annotation[ has|s have] only a box, a line, points or a tag (left out, and '
                'the pixels under those are ignored): {}.'
            )
        if not polygons:
            return None, note or '{n} polygon[ has|s have] fewer than three points (left out): {}.'
        is_small = 0 < max(np.abs(polygon).max() for polygon in polygons) <= MAX_NORMALISED
        if is_small and not normalised and not note:
            note = '{n} polygon[ has|s have] coordinates from 0 to 1 (scaled to the image): {}.'
        elif normalised and min(polygon.max() for polygon in polygons) > 2 * MAX_NORMALISED:
            normalised, note = (
                False,
                '{n} polygon[ has|s have] coordinates in pixels, not from 0 to 1: {}.',
            )
        scale = np.array(size[::-1]) / (1 if is_small or normalised else np.array(said[::-1]))
        # pycocotools takes memory for every pixel along an outline, however far outside.
        limit = 8 * max(size)
        flat = [(polygon * scale).clip(-limit, limit).ravel().tolist() for polygon in polygons]
        runs = packed(flat, size)['counts'].decode()
    if not area_of(runs, size):
        empty = '{n} annotation[ covers|s cover] no pixel of the image (left out): {}.'
        return None, note if annotation.is_rough else empty
    return runs, note


def _points(annotation: Annotation) -> list[np.ndarray]:
    points = [np.array(polygon, float).reshape(-1, 2) for polygon in annotation.polygons]
    if not all(np.isfinite(polygon).all() for polygon in points):
        raise ValueError('a coordinate is missing')
    return [polygon for polygon in points if len(polygon) >= 3]


def _checked_runs(runs: Runs, size: Sequence[int], where: str) -> str:
    own, counts = tuple(map(int, runs['size'])), runs['counts']
    check_size(own, f'The mask of {where}')
    covered = sum(counts) if isinstance(counts, list) else _covered(counts)
    if covered != own[0] * own[1] or not covered or not same_aspect(own, size):
        raise InputError(
            f'The mask of {where} does not have the size of its image: export it again.'
        )
    if isinstance(counts, list):
        counts = packed(runs, own)['counts'].decode()
    if own != tuple(size):
        mask = decode_mask(counts, own).view(np.uint8)
        resized = cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts = encode_mask(resized)['counts']
    return str(counts)


def _covered(counts: str) -> int:
    """The sum of packed run lengths, which pycocotools does not check against the size."""
    runs: list[int] = []
    value = shift = 0
    for code in (byte - 48 for byte in counts.encode()):
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (code & 16) << (shift - 4)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return sum(runs) if runs and min(runs) >= 0 else -1
