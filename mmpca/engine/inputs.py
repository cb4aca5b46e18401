"""The forms in which a program may hand over an image."""

from os import PathLike

import numpy as np
from PIL import Image, ImageOps

from ..datasets.image_coding import ImageCoding
from ..datasets.images import MAX_CHANNELS, Raster, check_size, read_image
from ..utils.errors import InputError

ImageSource = str | PathLike[str] | Image.Image | np.ndarray
# Resampling can overshoot the range from 0 to 1 a little.
FLOAT_SLACK = 0.01


def pixels_of(image: ImageSource, coding: ImageCoding) -> np.ndarray:
    return raster_of(image, coding).pixels


def raster_of(image: ImageSource | Raster, coding: ImageCoding) -> Raster:
    """The image, upright, with values like those that the model was trained on."""
    if isinstance(image, Raster):
        return image
    if isinstance(image, str | PathLike):
        return read_image(str(image))
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        is_deep = image.mode in ('I', 'F') or image.mode.startswith('I;')
        image = np.asarray(image if is_deep or image.mode == 'L' else image.convert('RGB'))
    if not isinstance(image, np.ndarray):
        raise InputError(
            f'An image is a path, a PIL image or an array, not {type(image).__name__}.'
        )
    if image.ndim not in (2, 3) or not image.size or np.atleast_3d(image).shape[2] > MAX_CHANNELS:
        raise InputError(
            f'An image has the shape (H, W) or (H, W, C), not {image.shape}: put the channels '
            'last, and give several images as a list.'
        )
    check_size(image.shape[:2], 'The image')
    pixels = np.atleast_3d(image)
    if coding.low or coding.bands != 3:  # trained on stored values, not on ordinary 8-bit images
        return Raster.of(pixels)
    return Raster(_as_bytes(pixels[:, :, :-1] if pixels.shape[2] in (2, 4) else pixels))


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(pixels)
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind in 'bf' and low >= -FLOAT_SLACK and high <= 1 + FLOAT_SLACK:
        return np.rint(pixels.clip(0, 1) * np.float32(255)).astype(np.uint8, order='C')
    if pixels.dtype.kind in 'iu' and low >= 0 and high <= 255:
        return pixels.astype(np.uint8, order='C')
    raise InputError(
        f'The image holds {pixels.dtype} values from {low:g} to {high:g}: give uint8 values, or '
        'floats from 0 to 1.'
    )


def middle_of(image: np.ndarray, max_side: int) -> np.ndarray:
    top, left = (max(0, (side - max_side) // 2) for side in image.shape[:2])
    return image[top : top + max_side, left : left + max_side]
