"""Finding and reading image files: TIFF with tifffile and rasterio, and the others with Pillow."""

import contextlib
import dataclasses
import struct
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, features

from ..utils.errors import InputError
from .pages import (
    MAX_CHANNELS,
    MAX_PIXELS,
    Georeference,
    Header,
    Page,
    PixelSize,
    Raster,
    Windows,
    check_size,
    spread_windows,
    too_large,
    turn_upright,
)
from .scan import OTHER_FORMATS, SUFFIXES, is_image, walk
from .side_files import read_side_files

if TYPE_CHECKING:
    from .tiff import TiffPages

__all__ = [
    'MAX_CHANNELS', 'MAX_PIXELS', 'SUFFIXES', 'Georeference', 'Header', 'PixelSize', 'Raster',
    'check_size', 'list_images', 'read_header', 'read_image', 'read_photo',
    'read_pixels', 'sample_rows', 'turn_upright',
]  # fmt: skip

TIFF_SIGNATURES = (b'II*\0', b'MM\0*', b'II+\0', b'MM\0+')
# Of JPEG, PNG, GIF, BMP and JPEG 2000: a file that starts so, and does not open, is damaged.
SIGNATURES = (b'\xff\xd8', b'\x89PNG', b'GIF8', b'BM', b'\0\0\0\x0cjP')
JPEG_FORMATS = ('JPEG', 'MPO')
PILLOW_FORMATS = (*JPEG_FORMATS, 'AVIF', 'BMP', 'GIF', 'HEIF', 'JPEG2000', 'PNG', 'PPM', 'WEBP')
PNG_DEPTH_AT = 24
_warning_filters = threading.Lock()


def list_images(folder: Path) -> list[Path]:
    """The image files under `folder`, sorted, without hidden files or folders."""
    return sorted(folder / name for name in walk(folder) if is_image(name))


def read_photo(path: str | Path, page: int | None = None) -> np.ndarray:
    """Read an image upright, with the values that it stores.

    Args:
        path: The file.
        page: The slice to read, if the file is a stack. Without it, up to 16 grey slices are
            taken for the channels of one image.

    Returns:
        An (H, W, C) array, RGB first. An ordinary 8-bit file, grey or colour, gives three channels.

    Example:
        >>> read_photo('photo.jpg').shape
        (480, 640, 3)
    """
    pixels = read_pixels(path, page)
    is_grey = pixels.dtype == np.uint8 and pixels.shape[2] == 1
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if is_grey else pixels


def read_pixels(path: str | Path, page: int | None = None) -> np.ndarray:
    """As `read_photo`, but a grey file gives its one channel."""
    return read_image(path, page).pixels


def read_image(path: str | Path, page: int | None = None, rows: slice | None = None) -> Raster:
    """As `read_pixels`, with the validity mask. Of a large TIFF, only `rows` are decoded."""
    with open_pages(path) as pages:
        if rows is not None and pages.by_rows:
            return pages.read(0, [(rows, slice(None))]).raster()
        pixels, valid = pages.read(page).raster()
    rows = rows or slice(None)
    return Raster(pixels[rows], None if valid is None else valid[rows])


def sample_rows(path: str | Path) -> Raster:
    """Enough of an image to judge its values by. Of a large TIFF, only that is decoded."""
    with open_pages(path) as pages:
        return pages.read(0, spread_windows(pages.size) if pages.by_rows else ()).raster()


def read_header(path: str | Path) -> Header:
    with open_pages(path) as pages:
        return pages.header()


def upright_size(size: tuple[int, ...], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation >= 5 else (size[0], size[1])


def swap_red_and_blue(image: np.ndarray) -> np.ndarray:
    """RGB, which the public functions use, to the BGR of OpenMMLab's pipelines, or back."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR)


class Pages:
    """An open image file, with what the files beside it declare."""

    def __init__(self, stored: 'PillowPages | TiffPages', path: Path, max_channels: int) -> None:
        self.stored, self.path, self.max_channels = stored, path, max_channels
        self.size, self.by_rows, self.side = stored.size, stored.by_rows, read_side_files(str(path))

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def is_georeferenced(self) -> bool:
        is_declared = self.stored.geo_directory or self.side.is_georeferenced
        return bool(is_declared) and self.stored.orientation == 1

    def header(self) -> Header:
        header = self.stored.header(upright_size(self.size, self.stored.orientation))
        if not self.is_georeferenced:
            return header
        from . import geo

        if place := geo.read_georeference(self.path, self.stored.geo_directory, self.side):
            size = geo.ground_size(place, header.size)
            return header._replace(georeference=place, pixel_size=size, from_camera=False)
        return header

    def read(self, index: int | None, windows: Windows = ()) -> Page:
        """One slice or, for None, all as the channels of one. `windows` need `by_rows`."""
        is_joined = index is None and len(self) > 1
        page = self._joined() if is_joined else self.stored.read(index or 0, windows)
        no_data = page.no_data if self.side.no_data is None else self.side.no_data
        if no_data is None and self.is_georeferenced:
            no_data = page.transparent_grey  # where GDAL keeps a PNG's
        valid = self._side_validity(windows) if page.valid is None else page.valid
        return dataclasses.replace(
            page, no_data=no_data, valid=valid, is_georeferenced=self.is_georeferenced
        )

    def skim(self, index: int) -> Page:
        """As `read`, but a large JPEG comes smaller, which is quick and still finds truncation."""
        is_whole = self.side.no_data is None and not self.side.validity_mask
        if is_whole and isinstance(self.stored, PillowPages):
            self.stored.image.draft(None, (128, 128))
        return self.read(index)

    def _joined(self) -> Page:
        if len(self) <= self.max_channels:
            planes = [self.stored.read(index) for index in range(len(self))]
            shape = (*planes[0].pixels.shape[:2], 1)
            if all(plane.pixels.shape == shape for plane in planes):
                pixels = np.dstack([plane.pixels for plane in planes])
                return dataclasses.replace(planes[0], pixels=pixels, is_rgb=False, palette=None)
        raise InputError(
            f'{self.path} is a stack of {len(self)} pages, where one image is needed: save each '
            'page as a file of its own.'
        )

    def _side_validity(self, windows: Windows) -> np.ndarray | None:
        if not (path := self.side.validity_mask):
            return None
        with open_pages(path) as mask:
            if mask.size != self.size or len(self) > 1:
                raise InputError(
                    f'The validity mask {path} does not have the size of its image: export both '
                    'again.'
                )
            return mask.read(0, windows).pixels.max(axis=2) > 0


class PillowPages:
    by_rows, geo_directory = False, None

    def __init__(self, image: Image.Image, path: Path, head: bytes) -> None:
        check_size(image.size, path)
        self.image, self.path, self.size = image, path, (image.height, image.width)
        self.is_deep_png = image.format == 'PNG' and head[PNG_DEPTH_AT] == 16

    def __len__(self) -> int:
        # The further pictures in a phone's JPEG or HEIC are previews and depth maps.
        is_still = self.image.format in (*JPEG_FORMATS, 'HEIF')
        return 1 if is_still else getattr(self.image, 'n_frames', 1)

    @property
    def orientation(self) -> int:
        """From EXIF, or else from XMP."""
        orientation = self.image.getexif().get(ExifTags.Base.Orientation, 1)
        return int(orientation) if orientation in range(1, 9) else 1

    def header(self, size: tuple[int, int]) -> Header:
        exif = self.image.getexif()
        has_lens = ExifTags.Base.FocalLength in exif.get_ifd(ExifTags.IFD.Exif)
        is_turned = exif.get(ExifTags.Base.Orientation, 1) != 1
        return Header(size, len(self), from_camera=has_lens or is_turned)

    def read(self, index: int, windows: Windows = ()) -> Page:
        if index:
            self.image.seek(index)
        image, palette = self.image, None
        if image.mode in ('1', 'L'):
            mode = 'L'
        elif image.mode in ('P', 'LA', 'I', 'F') or image.mode.startswith('I;'):
            mode = image.mode
        else:
            mode = 'RGBA' if image.has_transparency_data else 'RGB'
        pixels = np.atleast_3d(np.array(image if mode == image.mode else image.convert(mode)))
        if mode == 'P':
            colours = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
            palette = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
            if image.has_transparency_data:
                pixels = np.dstack([pixels, np.array(image.convert('RGBA').getchannel('A'))])
        elif self.is_deep_png and pixels.dtype == np.uint8:
            # Pillow keeps only the high byte of 16-bit colours.
            deep = np.asarray(cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_UNCHANGED))
            pixels = deep[:, :, [2, 1, 0, 3][: deep.shape[2]]]
        elif mode == 'I':  # how Pillow widens some 16-bit files
            pixels = pixels.astype(np.uint16)
        return Page(
            pixels,
            has_alpha=pixels.shape[2] in (2, 4),
            is_rgb=True,
            palette=palette,
            orientation=self.orientation,
            lossy=image.format in JPEG_FORMATS,
            transparent_grey=image.info.get('transparency') if pixels.shape[2] == 1 else None,
        )


@contextlib.contextmanager
def open_pages(path: str | Path, max_channels: int = MAX_CHANNELS) -> Iterator[Pages]:
    """Open an image by its content, whatever its extension. Any failure names the file."""
    path = Path(path)
    # By name, because some of these are TIFFs inside, with a thumbnail as their first page.
    for kind, suffixes in OTHER_FORMATS.items():
        if path.name.lower().endswith(suffixes) and path.exists():
            raise _not_read(path, kind)
    if path.is_dir():
        raise InputError(f'{path} is a folder, where one image is needed: name a file in it.')
    try:
        with open(path, 'rb') as file:
            head = file.read(132)
            file.seek(0)
            if head.startswith(TIFF_SIGNATURES):
                from .tiff import TiffPages

                yield Pages(TiffPages(file, path, max_channels), path, max_channels)
            else:
                with _open_with_pillow(file, path, head) as image:
                    yield Pages(PillowPages(image, path, head), path, max_channels)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except (
        OSError, EOFError, SyntaxError, ValueError, RuntimeError, LookupError,
        ZeroDivisionError, struct.error,
    ) as error:  # fmt: skip
        if reason := getattr(error, 'strerror', None):
            raise InputError(f'Cannot read {path} ({reason}): check the path.') from None
        raise InputError(
            f'Cannot read {path} (it is truncated or damaged): replace it by a whole copy.'
        ) from None


def _open_with_pillow(file: BinaryIO, path: Path, head: bytes) -> Image.Image:
    if head[4:8] == b'ftyp' and head[8:10] in (b'he', b'mi', b'ms') and b'avif' not in head:
        try:
            import pillow_heif
        except ImportError:
            raise InputError(
                f'Cannot read {path} (HEIC needs a codec): pip install pillow-heif, or export as '
                'JPEG.'
            ) from None
        pillow_heif.register_heif_opener()
    try:
        with _warning_filters, warnings.catch_warnings():
            # Pillow warns from 89 megapixels, which some cameras exceed. MAX_PIXELS is the limit.
            warnings.simplefilter('ignore', Image.DecompressionBombWarning)
            image = Image.open(file)
    except Image.UnidentifiedImageError:
        is_avif = head[4:12] == b'ftypavif' and features.check('avif')
        if len(head) < 8 or head.startswith(SIGNATURES) or is_avif:
            raise
        if head.startswith(b'version https://git-lfs'):
            raise InputError(f'{path} is a Git LFS pointer: run `git lfs pull`.') from None
        raise _not_read(path, 'a DICOM file' if head[128:] == b'DICM' else None) from None
    if image.format not in PILLOW_FORMATS:  # Pillow would hand EPS to Ghostscript
        raise _not_read(path, f'in the format {image.format}')
    return image


def _not_read(path: Path, kind: str | None) -> InputError:
    what = f'is {kind}, which is not read' if kind else 'is not an image in a format that is read'
    return InputError(f'Cannot read {path} (it {what}): export it as TIFF or PNG.')
