"""Turning an image's polygons and brush strokes into regions, and counting what is left out."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from ...utils.errors import InputError
from ..image_coding import PhotoFacts
from ..pages import check_size, turn_upright
from .frame import same_aspect, size_in_frame
from .regions import area_of, decode_mask, encode_mask, packed, visible_areas

# LabelMe's name for pixels to leave out.
IGNORE_NAME = '__ignore__'
# Coordinates up to this are shares of the image's sides.
MAX_NORMALISED = 1.5
# How many pixels a shape may overhang an image that it was drawn on.
OVERHANG = 2


class Figure(NamedTuple):
    """One annotation: `polygons` of x y values, COCO's `runs`, or only a `box` of its edges.

    Figures with the same name and `group` are parts of one object.
    """

    name: str
    called: str  # in messages
    polygons: Sequence[Any] = ()
    runs: dict[str, Any] | None = None
    box: tuple[float, float, float, float] | None = None
    crowd: bool = False
    group: Any = None


class Drawing(NamedTuple):
    """
    Attributes:
        size: The image's (height, width), if the annotation says it.
        normalised: Whether the format gives coordinates from 0 to 1.
        in_order: Whether later figures cover earlier ones. Otherwise smaller ones are on top.
    """

    figures: list[Figure]
    size: Sequence[int] | None = None
    normalised: bool = False
    in_order: bool = False


def fitting_frames(drawing: Drawing, photo: PhotoFacts, allowed: Sequence[str]) -> list[str]:
    """For a photo that EXIF turns on its side. Some tools record its stored size, yet show it
    upright, so the figures have to tell."""
    stored = size_in_frame(photo, 'stored')
    if not drawing.figures or not drawing.size or same_aspect(drawing.size, photo.size):
        return []
    if not same_aspect(drawing.size, stored):
        return []
    if runs := next((figure.runs for figure in drawing.figures if figure.runs), None):
        return [f for f in allowed if same_aspect(runs['size'], size_in_frame(photo, f))]
    points = [polygon for figure in drawing.figures for polygon in _points(figure)]
    reach = np.vstack([np.zeros((1, 2)), *points]).max(axis=0)[::-1] - OVERHANG
    sizes = {'stored': drawing.size, 'upright': drawing.size[::-1]}
    return [frame for frame in allowed if (reach <= sizes[frame]).all()] or list(allowed)


def rasterise(
    drawing: Drawing, photo: PhotoFacts, frame: str, dropped: Collection[str], paths: Sequence[str]
) -> dict[str, Any]:
    """JSON data: `regions` of name, run lengths, crowd and group; their `order` from the bottom;
    the `areas` that show; and `notes` of a template and an example.

    `paths` are those of the photo and of its annotation.
    """
    size = canvas = tuple(photo.size)
    orientation = 1
    said = drawing.size or size
    is_sideways = photo.orientation >= 5 and not same_aspect(said, size)
    if frame == 'stored' and (is_sideways or photo.orientation < 5 or size[0] == size[1]):
        orientation, canvas = photo.orientation, size_in_frame(photo, frame)
    elif is_sideways:
        said = said[::-1]
    if not same_aspect(said, canvas):
        height, width = drawing.size or size
        raise InputError(
            f'{paths[0]} is {size[1]}×{size[0]} when upright, but {paths[1]} says '
            f'{width}×{height}: use the images as they were when labelled.'
        )
    regions, notes = [], []
    if tuple(said) != canvas:
        notes.append(
            ('{n} image[ was|s were] labelled at another size, so shapes are scaled: {}.', paths[0])
        )
    for figure in drawing.figures:
        if figure.name in dropped:
            continue
        where = f'{figure.called} in {paths[1]}'
        try:
            runs, note = _runs(figure, drawing.normalised, said, canvas, where)
        except (TypeError, ValueError, OverflowError, AttributeError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f'Cannot draw {where} ({error}): export it again.') from None
        if runs and orientation != 1:
            runs = encode_mask(turn_upright(decode_mask(runs, canvas), orientation))['counts']
        if note:
            notes.append((note, where))
        if runs:
            name = IGNORE_NAME if figure.box else figure.name
            regions.append((name, runs, figure.crowd, figure.group, bool(figure.box)))
    # Boxes lie lowest, and a small object lies in front of a large one more often than behind it.
    order = list(range(len(regions)))
    if not drawing.in_order:
        order.sort(key=lambda i: (not regions[i][4], -area_of(regions[i][1], size)))
    areas = visible_areas([regions[index][1] for index in order], size)
    return dict(regions=[each[:4] for each in regions], order=order, areas=areas, notes=notes)


def _runs(
    figure: Figure, normalised: bool, said: Sequence[int], size: Sequence[int], where: str
) -> tuple[str | None, str | None]:
    """The figure's packed run lengths at `size`, and what the user should know."""
    note = None
    if figure.runs:
        runs = _checked_runs(figure.runs, size, where)
    else:
        polygons = _points(figure)
        if figure.box:
            note = (
                '{n} annotation[ has|s have] only a box (left out, and the pixels in the box '
                'are ignored): {}.'
            )
        if not polygons:
            return None, '{n} polygon[ has|s have] fewer than three points (left out): {}.'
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
        return None, note if figure.box else empty
    return runs, note


def _points(figure: Figure) -> list[np.ndarray]:
    polygons = figure.polygons
    if figure.box:
        left, top, right, bottom = figure.box
        polygons = [[left, top, right, top, right, bottom, left, bottom]]
    points = [np.array(polygon, float).reshape(-1, 2) for polygon in polygons]
    if not all(np.isfinite(polygon).all() for polygon in points):
        raise ValueError('a coordinate is missing')
    return [polygon for polygon in points if len(polygon) >= 3]


def _checked_runs(runs: dict[str, Any], size: Sequence[int], where: str) -> str:
    own, counts = tuple(map(int, runs['size'])), runs['counts']
    check_size(own, f'The mask of {where}')
    covered = sum(counts) if isinstance(counts, list) else _covered(counts)
    if covered != own[0] * own[1] or not covered or not same_aspect(own, size):
        raise InputError(
            f'The mask of {where} does not have the size of its image: export it again.'
        )
    if isinstance(counts, list):
        counts = packed(dict(size=own, counts=counts), own)['counts'].decode()
    if own != tuple(size):
        mask = decode_mask(counts, own).view(np.uint8)
        resized = cv2.resize(mask, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts = encode_mask(resized)['counts']
    return counts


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
