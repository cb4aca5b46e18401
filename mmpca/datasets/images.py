"""Finding and decoding image files: TIFF with tifffile, and the other formats with Pillow."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from ..utils.errors import InputError
from . import tiff
from .pages import MAX_BANDS, MAX_PIXELS, Page, check_size, too_large
from .scan import SUFFIXES, is_image, walk

__all__ = ['MAX_PIXELS', 'SUFFIXES', 'list_images', 'photo_size', 'read_photo', 'read_pixels']

JPEG_FORMATS = ('JPEG', 'MPO')
PNG_DEPTH_AT = 24
_warning_filters = threading.Lock()


def list_images(folder: Path) -> list[Path]:
    """The image files under `folder`, sorted, without hidden files or folders."""
    return sorted(folder / name for name in walk(folder) if is_image(name))


def read_photo(path: str | Path, page: int | None = None) -> np.ndarray:
    """Read an image upright, with the values that it stores.

    Args:
        path: The file.
        page: The slice to read, if the file is a stack. Without it, up to 16 grey pages are bands.

    Returns:
        An (H, W, C) array, RGB first. An ordinary 8-bit file, grey or colour, gives three bands.

    Example:
        >>> read_photo('photo.jpg').shape
        (480, 640, 3)
    """
    pixels = read_pixels(path, page)
    is_grey = pixels.dtype == np.uint8 and pixels.shape[2] == 1
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if is_grey else pixels


def read_pixels(path: str | Path, page: int | None = None) -> np.ndarray:
    """As `read_photo`, but a grey file gives its one band."""
    with open_pages(path) as pages:
        if page is None and 1 < len(pages) <= MAX_BANDS:
            planes = [pages.read(index).upright_bands() for index in range(len(pages))]
            if all(plane.shape == (*planes[0].shape[:2], 1) for plane in planes):
                return np.dstack(planes)
        return _one_page(pages, page, path).upright_bands()


def read_page(path: str | Path, page: int | None = None) -> Page:
    with open_pages(path) as pages:
        return _one_page(pages, page, path)


def _one_page(pages: Any, page: int | None, path: str | Path) -> Page:
    if page is None and len(pages) > 1:
        raise InputError(
            f'{path} is a stack of {len(pages)} pages, where one image is needed: save each page '
            'as a file of its own.'
        )
    return pages.read(page or 0)


def swap_red_and_blue(photo: np.ndarray) -> np.ndarray:
    """RGB, which the public functions use, to the BGR of OpenMMLab's pipelines, or back."""
    return cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)


def page_count(path: str | Path) -> int:
    with open_pages(path) as pages:
        return len(pages)


def photo_size(path: str | Path) -> tuple[int, int]:
    """The upright (height, width) of the first page, from the header."""
    with open_pages(path) as pages:
        (height, width), orientation = pages.header()
    return (width, height) if orientation >= 5 else (height, width)


class PillowPages:
    def __init__(self, image: Image.Image, path: Path, head: bytes) -> None:
        check_size(image.size, path)
        self.image, self.path = image, path
        self.is_deep_png = image.format == 'PNG' and head[PNG_DEPTH_AT] == 16

    def __len__(self) -> int:
        # The further pictures in a phone's JPEG or HEIC are previews and depth maps.
        is_still = self.image.format in (*JPEG_FORMATS, 'HEIF')
        return 1 if is_still else getattr(self.image, 'n_frames', 1)

    def header(self) -> tuple[tuple[int, int], int]:
        """The stored (height, width), and the orientation, from EXIF or else from XMP."""
        orientation = self.image.getexif().get(ExifTags.Base.Orientation, 1)
        return self.image.size[::-1], int(orientation) if orientation in range(1, 9) else 1

    def skim(self, index: int) -> Page:
        """As `read`, but a JPEG comes at an eighth of its size, which still finds truncation."""
        if self.image.format in JPEG_FORMATS:
            self.image.draft(None, (1, 1))
        return self.read(index)

    def read(self, index: int) -> Page:
        if index:
            self.image.seek(index)
        image, indices = self.image, None
        if image.mode == 'P':
            indices = np.array(image)
        # A grey file's transparent value only marks the background for viewers.
        if image.mode in ('1', 'L'):
            mode = 'L'
        elif image.mode in ('LA', 'I', 'F') or image.mode.startswith('I;'):
            mode = image.mode
        else:
            mode = 'RGBA' if image.has_transparency_data else 'RGB'
        pixels = np.atleast_3d(np.array(image if mode == image.mode else image.convert(mode)))
        if self.is_deep_png and pixels.dtype == np.uint8:
            # Pillow keeps only the high byte of 16-bit colours.
            deep: Any = cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_UNCHANGED)
            pixels = deep[:, :, [2, 1, 0, 3][: deep.shape[2]]]
        elif mode == 'I':  # how Pillow widens some 16-bit files
            pixels = pixels.astype(np.uint16)
        has_alpha = pixels.shape[2] in (2, 4)
        return Page(
            bands=pixels[:, :, :-1] if has_alpha else pixels,
            alpha=pixels[:, :, -1] if has_alpha else None,
            indices=indices,
            orientation=self.header()[1],
            lossy=image.format in JPEG_FORMATS,
        )


@contextlib.contextmanager
def open_pages(path: str | Path) -> Iterator[PillowPages | tiff.TiffPages]:
    """Open an image by its content, whatever its extension. Any failure names the file."""
    path, head = Path(path), b''
    try:
        with open(path, 'rb') as file:
            head = file.read(32)
            file.seek(0)
            if head.startswith(tiff.SIGNATURES):
                with tiff.open_tiff(file, path) as pages:
                    yield pages
            else:
                with _open_with_pillow(file, path, head) as image:
                    yield PillowPages(image, path, head)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except (OSError, EOFError, SyntaxError, ValueError, RuntimeError, LookupError) as error:
        reason = getattr(error, 'strerror', None) or 'it is truncated, damaged or not an image'
        raise InputError(f'Cannot read {path} ({reason}): replace or remove it.') from None


def _open_with_pillow(file: BinaryIO, path: Path, head: bytes) -> Image.Image:
    if head[4:8] == b'ftyp' and b'avif' not in head:
        try:
            import pillow_heif
        except ImportError:
            raise InputError(
                f'Cannot read {path} (HEIC needs a codec): pip install pillow-heif, or export as '
                'JPEG.'
            ) from None
        pillow_heif.register_heif_opener()
    with _warning_filters, warnings.catch_warnings():
        # Pillow warns from 89 megapixels, which some cameras exceed. MAX_PIXELS is the limit here.
        warnings.simplefilter('ignore', Image.DecompressionBombWarning)
        return Image.open(file)
