"""Finding and opening image files."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from ..errors import InputError

SUFFIXES = ('.bmp', '.gif', '.jfif', '.jpeg', '.jpg', '.png', '.tif', '.tiff', '.webp')
MAX_PIXELS = 150_000_000

# Pillow warns from 89 megapixels, which some cameras exceed. MAX_PIXELS is the limit here.
warnings.filterwarnings('ignore', category=Image.DecompressionBombWarning)


def list_images(folder: Path) -> list[Path]:
    """The image files under `folder`, sorted, without hidden files or folders."""
    found = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith('.')]
        found += [
            Path(parent, name)
            for name in files
            if name.lower().endswith(SUFFIXES) and not name.startswith('.')
        ]
    return sorted(found)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open an image that is within the limit. Failures, in decoding too, name the file."""
    too_large = f'{path} has over {MAX_PIXELS // 10**6} megapixels, the limit: scale it down.'
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise _unreadable(path, getattr(error, 'strerror', None)) from None


def read_photo(path: Path) -> np.ndarray:
    """An upright 8-bit RGB array."""
    with open_image(path) as image:
        if image.format in ('JPEG', 'MPO'):
            # Older OpenCV fills a truncated JPEG with grey. Pillow objects, even at an eighth.
            image.draft(None, (1, 1))
            image.load()
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if photo is None:
        raise _unreadable(path)
    return swap_red_and_blue(photo)


def swap_red_and_blue(photo: np.ndarray) -> np.ndarray:
    """RGB, which the public functions use, to the BGR of OpenMMLab's pipelines, or back."""
    return cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)


def photo_size(path: Path) -> tuple[int, int]:
    """The upright (height, width), from the header."""
    with open_image(path) as image:
        # Pillow has already swapped the sides of a TIFF.
        turned = exif_orientation(image) >= 5 and image.format != 'TIFF'
        return image.size if turned else (image.height, image.width)


def exif_orientation(image: Image.Image) -> int:
    """1 if the pixels are stored upright; 2 to 8 are EXIF's flips and turns."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return orientation if orientation in range(1, 9) else 1


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])


def _unreadable(path: Path, reason: str | None = None) -> InputError:
    reason = reason or 'it is truncated, damaged or not an image'
    return InputError(f'Cannot read {path} ({reason}): replace or remove it.')
