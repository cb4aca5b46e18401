"""The size at which a network sees an image.

A model that was trained on whole photos expects objects to fill a like share of the image, so a
larger photo is shrunk. One that was trained on tiles expects objects of a like size in pixels, so
a scene of many tiles keeps their zoom.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ..datasets.image_coding import ImageCoding
from ..datasets.images import Header, check_size
from ..shape.labels import Size
from ..shape.masks import size_for_long_side
from ..shape.patches import ceil_div
from ..shape.tiles import ALIGNMENT, Tiling
from ..utils.errors import InputError

# None leaves the choice to `input_size`. A number is the factor to resize by.
Scale = Literal['scene', 'photo'] | float | None

# Training varies the zoom, so a network copes with less than this factor.
TOLERATED = 2
# Pixel sizes that differ by more than this are more likely a wrong tag than another sensor.
MOST_PIXEL_RATIO = 8
# Without a camera's EXIF data, a larger image is not taken for a photo.
MOST_PHOTO_PIXELS = 30_000_000
ADVICE = (
    "If it is a scene at the training images' zoom, add --scale scene. If it is a larger picture "
    "of a view like theirs, add --scale photo. In Python, that is predict(image, scale='scene')."
)


def input_size(
    long_side: int | None, coding: ImageCoding, header: Header, scale: Scale, name: object
) -> Size:
    """For the image that `header` describes, and a model trained at `long_side` on `coding`."""
    size, sides = header.size, [max(each) for each in coding.sizes]
    if scale is None:
        scale = _evident_scale(long_side, coding, header, name) if sides else None
    if scale is None or (scale == 'photo' and long_side):
        return size_for_long_side(size, long_side) if long_side else size
    if scale == 'scene' and not long_side:
        return size
    if scale in ('scene', 'photo'):
        if not sides:
            raise InputError(
                'This model is from an earlier release, and does not know the size of its '
                'training images: give the scale as the factor to resize by, such as 0.75.'
            )
        scale = (
            _training_zoom(long_side, coding)
            if scale == 'scene'
            else statistics.median(sides) / max(size)
        )
    if not (isinstance(scale, int | float) and 0 < scale < math.inf):
        raise InputError(f'The scale is scene, photo or a positive number, not {scale!r}.')
    resized = size_for_long_side(size, max(1, round(scale * max(size))))
    if resized != size:
        check_size(resized, f'{name}, resized by {scale:.3g},')
    return resized


def scene_tiling(tiling: Tiling, long_side: int | None) -> Tiling:
    """A model that sees whole images gets tiles a little larger than those, for a scene."""
    if tiling.tile or not long_side:
        return tiling
    unit = math.lcm(ALIGNMENT, tiling.divisor)
    stride, overlap = (ceil_div(long_side, share * unit) * unit for share in (1, 4))
    tile = max(stride + overlap, *tiling.least)
    return replace(tiling, tile=(tile, tile), stride=(tile - overlap,) * 2, blend=True)


def _evident_scale(
    long_side: int | None, coding: ImageCoding, header: Header, name: object
) -> Scale:
    """None if the image can be resized as the training images were."""
    sides = [max(each) for each in coding.sizes]
    if coding.pixel_size and header.pixel_size:
        ratio = header.pixel_size.metres / coding.pixel_size
        # Both are in the training images' pixels.
        found, usual = (ratio * max(header.size), sides) if long_side else (ratio, [1])
        if min(usual) / TOLERATED < found < max(usual) * TOLERATED:
            return None
        if not 1 / MOST_PIXEL_RATIO <= ratio <= MOST_PIXEL_RATIO:
            raise InputError(
                f'The pixels of {name} measure {header.pixel_size.metres:.3g} m, but those of the '
                f'training images {coding.pixel_size:.3g} m. {ADVICE}'
            )
        return ratio * _training_zoom(long_side, coding)
    if not long_side or max(header.size) < TOLERATED * max(sides):
        return None
    if header.georeference:
        return 'scene'
    if _is_like_photo(coding.sizes, header):
        return None
    raise InputError(
        f'{name} is {header.size[1]}×{header.size[0]}, but the model was trained on images of up '
        f'to {max(sides)} pixels. {ADVICE}'
    )


def _is_like_photo(training: Sequence[Sequence[int]], header: Header) -> bool:
    """Tiles are nearly always square. Photos name their camera, or come in many sizes."""
    if 2 * sum(height == width for height, width in training) > len(training):
        return False
    [((_, long), count)] = Counter(tuple(sorted(size)) for size in training).most_common(1)
    if header.from_camera or max(header.size) < TOLERATED**2 * long:
        return True
    has_many_sizes = 2 * count <= len(training)
    return has_many_sizes and math.prod(header.size) <= MOST_PHOTO_PIXELS


def _training_zoom(long_side: int | None, coding: ImageCoding) -> float:
    return long_side / statistics.median(map(max, coding.sizes)) if long_side else 1
