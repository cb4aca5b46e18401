"""How a data set's stored pixel values become the network's input."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..utils.errors import InputError
from .images import open_pages, page_count
from .pages import MAX_BANDS, Page, is_opacity
from .scan import read_bytes

# The share of an image's pixels, at each end, that may be dead or hot.
OUTLIERS = 0.001
# A 16-bit file with no larger value holds data of 12 bits or fewer.
MAX_12_BIT = 4095
# Larger values mark missing data.
MAX_MEASUREMENT = 1e30


@dataclass(frozen=True)
class ImageCoding:
    """The bands and the range of values that a model was trained on.

    Attributes:
        bands: How many the images have. 8-bit grey and colour images both count as three.
        depth: `8-bit`, `integer` (any deeper) or `float`. None, for a model that did not record
            it, takes 8-bit images and the high byte of 16-bit ones.
        low, high: For each band, the stored values that become 0 and 255. Empty for `8-bit`.
        paged: Whether a file's pages are its bands, and not slices.
    """

    bands: int = 3
    depth: str | None = None
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    paged: bool = False

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for a checkpoint's `dataset_meta`. `ImageCoding(**data)` restores it."""
        return asdict(self) | {'low': list(self.low), 'high': list(self.high)}

    @property
    def channels(self) -> int:
        """Of the network's input. One band is repeated, so pretrained weights apply unchanged."""
        return 3 if self.bands == 1 else self.bands

    def __str__(self) -> str:
        if not self.low:
            return '8-bit grey or colour' if self.bands == 3 else f'{self.bands} bands, 8-bit'
        return (
            f'{_bands(self.bands)}, {self.depth}; values from {min(self.low):g} to '
            f'{max(self.high):g} are scaled to 0 to 255'
        )

    def pages_of(self, path: str | Path) -> Sequence[int | None]:
        """The `page` to read for each image in a file: None, or each slice of a stack."""
        count = page_count(path)
        return [None] if count == 1 or self.paged else range(count)

    def encode(self, pixels: np.ndarray, name: object = 'The image') -> np.ndarray:
        """From stored values, RGB first, to what an MMSeg pipeline carries.

        That is (H, W, channels) from 0 to 255, in BGR order if there are three. It is uint8 for
        8-bit data, and otherwise float32.
        """
        pixels = np.atleast_3d(pixels)
        bands, depth = pixels.shape[2], depth_of(pixels)
        is_plain = not self.low and self.bands == 3
        if is_plain and self.depth is None and bands == 4:
            pixels = pixels[:, :, :3]
        elif bands != self.bands and not (is_plain and bands == 1):
            raise InputError(
                f'{name} has {_bands(bands)}, but the model takes {_bands(self.bands)}: give it '
                'images like those it was trained on.'
            )
        is_16_bit = pixels.dtype == np.uint16
        if not self.low and is_16_bit and (self.depth is None or pixels.max() > MAX_12_BIT):
            pixels = (pixels >> 8).astype(np.uint8)
        elif depth != (self.depth or '8-bit'):
            raise InputError(
                f'{name} holds {pixels.dtype} values up to {pixels.max():g}, but the model was '
                f'trained on {self.depth or "8-bit"} images: give it images like those.'
            )
        elif self.low:
            pixels = self._scaled(pixels)
        if self.channels != 3:
            return pixels
        order = cv2.COLOR_GRAY2BGR if pixels.shape[2] == 1 else cv2.COLOR_RGB2BGR
        return cv2.cvtColor(pixels, order)

    def preview(self, pixels: np.ndarray) -> np.ndarray:
        """An 8-bit RGB picture of stored values: the first three bands."""
        encoded = self.encode(pixels)
        shown = [2, 1, 0] if self.channels == 3 else [0, 1, min(2, self.bands - 1)]
        return np.ascontiguousarray(encoded[:, :, shown], np.uint8)

    def _scaled(self, pixels: np.ndarray) -> np.ndarray:
        low, high = np.array(self.low), np.array(self.high)
        exact = np.result_type(pixels.dtype, np.float32)
        scaled = np.clip(pixels, low.astype(exact), high.astype(exact))
        scaled -= low.astype(exact)
        scaled *= (255 / np.where(high > low, high - low, 1)).astype(exact)
        return np.nan_to_num(scaled.astype(np.float32, copy=False), copy=False)


class PhotoFacts(NamedTuple):
    """Of one page of an image file."""

    size: Sequence[int]  # upright
    orientation: int
    bands: int
    depth: str
    low: list[float | None]  # for each band, unless it is 8-bit
    high: list[float | None]
    digest: str  # of the whole file
    has_unused_band: bool
    paged: bool = False


def pages_as_bands(pages: list[PhotoFacts]) -> list[PhotoFacts]:
    """A few grey pages with one mask for all are the bands of one image."""
    first = pages[0]
    if len(pages) > MAX_BANDS or any(page[:4] != (*first[:2], 1, first.depth) for page in pages):
        return pages
    low, high = [v for page in pages for v in page.low], [v for page in pages for v in page.high]
    return [first._replace(bands=len(pages), low=low, high=high, paged=True)]


def summarise_photo(path: str) -> list[PhotoFacts]:
    """Decodes every page, so that a truncated file is found before training."""
    facts = []
    with open_pages(path) as pages:
        digest = file_digest(path)
        size, _ = pages.header()
        for index in range(len(pages)):
            page = pages.skim(index)
            pixels = page.upright_bands()
            if index or not page.lossy:
                size = (page.bands.shape[0], page.bands.shape[1])
            upright = size[::-1] if page.orientation >= 5 else size
            ranges = [] if pixels.dtype == np.uint8 else _ranges(pixels, page)
            low, high = [each[0] for each in ranges], [each[1] for each in ranges]
            bands, depth = pixels.shape[2], depth_of(pixels)
            unused = not (page.alpha is None or page.alpha_is_band or is_opacity(page.alpha))
            facts.append(
                PhotoFacts(upright, page.orientation, bands, depth, low, high, digest, unused)
            )
    return facts


def file_digest(path: str) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()[:24]


def depth_of(pixels: np.ndarray) -> str:
    return (
        '8-bit' if pixels.dtype == np.uint8 else 'float' if pixels.dtype.kind == 'f' else 'integer'
    )


def learn_photo_coding(
    photos: Sequence[tuple[str, PhotoFacts]], training: Sequence[PhotoFacts]
) -> ImageCoding:
    """All `photos` must be of one kind. The range is that of the `training` ones."""
    kinds: dict[tuple[int, str], str] = {}
    is_plain = any(facts.depth == '8-bit' and facts.bands in (1, 3) for _, facts in photos)
    for path, facts in photos:
        kind = facts.bands, facts.depth
        fills_16_bits = (
            facts.depth == 'integer' and MAX_12_BIT < max(map(_or_0, facts.high)) < 2**16
        )
        if is_plain and facts.bands in (1, 3) and (facts.depth == '8-bit' or fills_16_bits):
            kind = 3, '8-bit'
        kinds.setdefault(kind, f'{path} has {_bands(facts.bands)} of {facts.depth} values')
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise InputError(f'{first}, and {second}: save all images with the same bands and depth.')
    [(bands, depth)], paged = kinds, any(facts.paged for _, facts in photos)
    if depth == '8-bit':
        return ImageCoding(bands, depth, paged=paged)
    training = training or [facts for _, facts in photos]
    low = [min(_known(facts.low[band] for facts in training)) for band in range(bands)]
    high = [max(_known(facts.high[band] for facts in training)) for band in range(bands)]
    # One range for red, green and blue keeps the colours, unless the bands are on other scales.
    spans = np.subtract(high, low)
    if bands == 3 and spans.min() > (max(high) - min(low)) / 4:
        low, high = [min(low)] * 3, [max(high)] * 3
    return ImageCoding(bands, depth, low, high, paged)


def _ranges(pixels: np.ndarray, page: Page) -> list[tuple[float | None, float | None]]:
    """Each band's extremes, less lone dead or hot pixels. A spot of 2×2 pixels counts."""
    ranges: list[tuple[float | None, float | None]] = []
    for band in pixels.transpose(2, 0, 1):
        band = band.astype(np.result_type(band.dtype, np.float32))
        valid = (np.abs(band) < MAX_MEASUREMENT) & (band != page.no_data)
        if not valid.any():
            ranges.append((None, None))
            continue
        low, high = np.quantile(band[valid], [OUTLIERS, 1 - OUTLIERS])
        band[~valid] = low
        block = np.ones((2, 2), np.uint8)
        darkest = cv2.dilate(band, block)[1:, 1:].min(initial=low)
        brightest = cv2.erode(band, block)[1:, 1:].max(initial=high)
        ranges.append((float(darkest), float(brightest)))
    return ranges


def _known(values: Any) -> list[float]:
    return [value for value in values if value is not None] or [0.0]


def _or_0(value: float | None) -> float:
    return value or 0


def _bands(count: int) -> str:
    return '1 band' if count == 1 else f'{count} bands'
