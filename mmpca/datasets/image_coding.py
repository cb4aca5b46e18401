"""What a model's training images were like, and how stored values become the network's input."""

import hashlib
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..utils.errors import InputError
from .fingerprints import fingerprint_of
from .images import open_pages, upright_size
from .pages import MAX_CHANNELS, Page, Raster, is_opacity
from .scan import read_bytes

# The share of an image's pixels, at each end, that may be dead or hot.
OUTLIERS = 0.001
# A 16-bit file with no larger value holds data of fewer bits.
MAX_12_BIT, MAX_14_BIT = 2**12 - 1, 2**14 - 1
# Values this many times brighter or darker than in any training image are on another scale.
FAR = 3
# A value that lies this many times the others' range away from them is a fill, or saturated.
FILL_DISTANCE = 10


class Brightness(NamedTuple):
    """Of an image's values, less the lowest and the highest, which may be a fill."""

    median: float
    top: float


@dataclass(frozen=True)
class ImageCoding:
    """The channels, the range of values and the sizes that a model was trained on.

    Attributes:
        bands: How many channels the images have. 8-bit grey and colour both count as three.
        depth: `8-bit`, `integer` (any deeper) or `float`. None, for a model that did not record
            it, takes 8-bit images and the high byte of 16-bit ones.
        low, high: For each channel, the stored values that become 0 and 255. Empty for `8-bit`.
        paged: Whether a file's slices are the channels of one image.
        levels: The lowest and the highest of the images' medians. Empty for `8-bit`.
        sizes: The (height, width) of the smallest, the median and the largest image.
        pixel_size: The median side of a pixel in metres, if most of the files declare it.
    """

    bands: int = 3
    depth: str | None = None
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    paged: bool = False
    levels: Sequence[float] = field(default=(), compare=False)
    sizes: Sequence[Sequence[int]] = field(default=(), compare=False)
    pixel_size: float | None = field(default=None, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Plain data, for a checkpoint's `dataset_meta`. `ImageCoding(**data)` restores it."""
        lists = {name: list(getattr(self, name)) for name in ('low', 'high', 'levels')}
        return asdict(self) | lists | {'sizes': list(map(list, self.sizes))}

    @property
    def channels(self) -> int:
        """Of the network's input. One is repeated, so that pretrained weights apply unchanged."""
        return 3 if self.bands == 1 else self.bands

    def __str__(self) -> str:
        if not self.low:
            return '8-bit grey or colour' if self.bands == 3 else f'{self.bands} channels, 8-bit'
        return (
            f'{_channels(self.bands)}, {self.depth}; values from {min(self.low):g} to '
            f'{max(self.high):g} are scaled to 0 to 255'
        )

    def pages_of(self, path: str | Path) -> Sequence[int | None]:
        """The `page` to read for each image in a file: None, or each slice of a stack."""
        with open_pages(path) as pages:
            return [None] if len(pages) == 1 or self.paged else range(len(pages))

    def encode(self, pixels: np.ndarray, name: object = 'The image') -> np.ndarray:
        """From stored values, RGB first, to what an MMSeg pipeline carries.

        That is (H, W, channels) from 0 to 255, in BGR order if there are three. It is uint8 for
        8-bit data, and otherwise float32.
        """
        pixels = np.atleast_3d(pixels)
        count, depth = pixels.shape[2], depth_of(pixels)
        is_plain = not self.low and self.bands == 3
        if is_plain and self.depth is None and count == 4:
            pixels = pixels[:, :, :3]
        elif count != self.bands and not (is_plain and count == 1):
            raise InputError(
                f'{name} has {_channels(count)}, but the model takes {_channels(self.bands)}: give '
                'it images like those it was trained on.'
            )
        is_16_bit = pixels.dtype == np.uint16
        if not self.low and is_16_bit and not (self.depth and 0 < pixels.max() <= MAX_12_BIT):
            pixels = (pixels >> 8).astype(np.uint8)
        elif depth != (self.depth or '8-bit'):
            raise InputError(
                f'{name} holds {pixels.dtype} values up to {np.nanmax(pixels):g}, but the model '
                f'was trained on {self.depth or "8-bit"} images: give it images like those.'
            )
        elif self.low:
            pixels = self._scaled(pixels)
        if self.channels != 3:
            return pixels
        order = cv2.COLOR_GRAY2BGR if pixels.shape[2] == 1 else cv2.COLOR_RGB2BGR
        return cv2.cvtColor(pixels, order)

    def preview(self, pixels: np.ndarray) -> np.ndarray:
        """An 8-bit RGB picture of stored values: the first three channels."""
        encoded = self.encode(pixels)
        shown = [2, 1, 0] if self.channels == 3 else [0, 1, min(2, self.bands - 1)]
        return np.ascontiguousarray(encoded[:, :, shown], np.uint8)

    def check_range(self, image: Raster, name: object = 'The image') -> None:
        """Refuse an image that `encode` would turn nearly all white or all black."""
        is_same_kind = depth_of(image.pixels) == self.depth
        if not (is_same_kind if self.low else image.pixels.dtype == np.uint16):
            return
        found = brightness_of(image)
        if found and self.is_far_from(found):
            usual = f'of {min(self.low):g} to {max(self.high):g}' if self.low else 'that are 8-bit'
            raise InputError(
                f'{name} holds values up to {found.top:g}, but the model was trained on values '
                f'{usual}, so it would see next to nothing: scale the image to that range (12-bit '
                'and 16-bit data differ by a factor of 16), or train on images like it.'
            )

    def is_far_from(self, image: Brightness) -> bool:
        """Both the median and the top must be off: an empty field is dark, and a bead is bright."""
        if not self.low:
            return image.top <= MAX_14_BIT
        low, high = min(self.low), max(self.high)
        darkest, brightest = self.levels or (0, 0)
        is_brighter = image.median > high or image.median > FAR * brightest > 0
        is_darker = 0 < FAR * image.median < darkest
        share = (image.top - low) / (high - low or 1)
        return (is_brighter and share > 1.5) or (is_darker and share < 1 / FAR) or share < -0.1

    def _scaled(self, pixels: np.ndarray) -> np.ndarray:
        low, high = np.array(self.low), np.array(self.high)
        exact = np.result_type(pixels.dtype, np.float32)
        scaled = np.clip(pixels, low.astype(exact), high.astype(exact))
        scaled -= low.astype(exact)
        scaled *= (255 / np.where(high > low, high - low, 1)).astype(exact)
        return np.nan_to_num(scaled.astype(np.float32, copy=False), copy=False)


class ImageSummary(NamedTuple):
    """Of one slice of an image file. It is JSON data, for the survey's cache."""

    size: Sequence[int]  # upright
    orientation: int
    channels: int
    depth: str
    ranges: Sequence[Sequence[float]]  # for each channel, unless it is 8-bit; empty with no data
    brightness: Sequence[float] | None
    digest: str  # of the whole file
    has_unused_band: bool
    lacks_data: bool
    is_georeferenced: bool
    pixel_size: float | None  # in metres
    fingerprint: str
    paged: bool = False


def summarise_image(path: str) -> list[ImageSummary]:
    """Decodes every slice, so that a truncated file is found before training."""
    summaries = []
    with open_pages(path) as pages:
        digest, header = file_digest(path), pages.header()
        for index in range(len(pages)):
            page = pages.skim(index)
            image = page.raster()
            is_deep = image.pixels.dtype != np.uint8
            size = page.pixels.shape if index or not page.lossy else pages.size
            is_dropped = page.has_alpha and not page.alpha_is_channel
            summary = ImageSummary(
                size=upright_size(size, page.orientation),
                orientation=page.orientation,
                channels=image.pixels.shape[2],
                depth=depth_of(image.pixels),
                ranges=_ranges(page) if is_deep else [],
                brightness=brightness_of(image) if is_deep else None,
                digest=digest,
                has_unused_band=is_dropped and not is_opacity(page.pixels[:, :, -1]),
                lacks_data=image.valid is not None,
                is_georeferenced=header.georeference is not None,
                pixel_size=header.pixel_size.metres if header.pixel_size else None,
                fingerprint=fingerprint_of(image.pixels, digest),
            )
            summaries.append(summary)
    return summaries


def slices_as_channels(slices: list[ImageSummary]) -> list[ImageSummary]:
    """A few grey slices with one mask for all are the channels of one image."""
    first = slices[0]
    if len(slices) > MAX_CHANNELS or any(s[:4] != (*first[:2], 1, first.depth) for s in slices):
        return slices
    known = [each.brightness for each in slices if each.brightness]
    joined = first._replace(
        channels=len(slices),
        ranges=[span for each in slices for span in each.ranges],
        brightness=(statistics.median(b[0] for b in known), max(b[1] for b in known))
        if known
        else None,
        lacks_data=all(each.lacks_data for each in slices),
        paged=True,
    )
    return [joined]


def learn_image_coding(
    images: Sequence[tuple[str, ImageSummary]], training: Sequence[ImageSummary]
) -> ImageCoding:
    """All `images` must be of one kind. The range and the sizes are those of `training`."""
    kinds: dict[tuple[int, str], str] = {}
    is_plain = any(image.depth == '8-bit' and image.channels in (1, 3) for _, image in images)
    for path, image in images:
        kind = image.channels, image.depth
        top = max((span[1] for span in image.ranges if span), default=0)
        fills_16_bits = image.depth == 'integer' and MAX_12_BIT < top < 2**16
        if is_plain and image.channels in (1, 3) and (image.depth == '8-bit' or fills_16_bits):
            kind = 3, '8-bit'
        kinds.setdefault(kind, f'{path} has {_channels(image.channels)} of {image.depth} values')
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise InputError(
            f'{first}, and {second}: save all images with the same channels and depth.'
        )
    [(channels, depth)], paged = kinds, any(image.paged for _, image in images)
    training = training or [image for _, image in images]
    by_area = sorted((image.size for image in training), key=lambda size: size[0] * size[1])
    sizes = [by_area[0], by_area[len(by_area) // 2], by_area[-1]]
    declared = [image.pixel_size for image in training if image.pixel_size]
    pixel_size = statistics.median(declared) if 2 * len(declared) > len(training) else None
    if depth == '8-bit':
        return ImageCoding(channels, depth, paged=paged, sizes=sizes, pixel_size=pixel_size)
    low, high = [], []
    for spans in zip(*(image.ranges for image in training), strict=True):
        varying = [span for span in spans if span and span[0] < span[1]]  # a flat tile is a fill
        low.append(min((span[0] for span in varying), default=0.0))
        high.append(max((span[1] for span in varying), default=0.0))
    # One range for red, green and blue keeps the colours, unless the channels are on other scales.
    if channels == 3 and np.subtract(high, low).min() > (max(high) - min(low)) / 4:
        low, high = [min(low)] * 3, [max(high)] * 3
    medians = [image.brightness[0] for image in training if image.brightness]
    levels = [min(medians), max(medians)] if medians else []
    return ImageCoding(channels, depth, low, high, paged, levels, sizes, pixel_size)


def file_digest(path: str) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()[:24]


def depth_of(pixels: np.ndarray) -> str:
    return (
        '8-bit' if pixels.dtype == np.uint8 else 'float' if pixels.dtype.kind == 'f' else 'integer'
    )


def brightness_of(image: Raster) -> Brightness | None:
    step = max(1, max(image.pixels.shape[:2]) // 256)
    values = image.pixels[::step, ::step]
    if image.valid is not None:
        values = values[image.valid[::step, ::step]]
    inner = _without_extremes(values[np.isfinite(values)])
    return Brightness(*np.quantile(inner, [0.5, 1 - OUTLIERS]).tolist()) if inner.size else None


def _without_extremes(values: np.ndarray) -> np.ndarray:
    return values[(values > values.min()) & (values < values.max())] if values.size else values


def _ranges(page: Page) -> list[tuple[float, ...]]:
    """Each channel's extremes, less lone dead or hot pixels. A spot of 2×2 pixels counts."""
    ranges: list[tuple[float, ...]] = []
    measured, block = page.measured(), np.ones((2, 2), np.uint8)
    for index, channel in enumerate(page.channels.transpose(2, 0, 1)):
        channel = ~channel if page.min_is_white and channel.dtype.kind == 'u' else channel
        channel = channel.astype(np.result_type(channel.dtype, np.float32))
        valid = np.ones(channel.shape, bool) if measured is None else measured[:, :, index]
        values = channel[valid := valid & (True if page.valid is None else page.valid)]
        if not values.size:
            ranges.append(())
            continue
        low, high = np.quantile(values, [OUTLIERS, 1 - OUTLIERS])
        channel[~valid] = low
        low = cv2.dilate(channel, block)[1:, 1:].min(initial=low)
        high = cv2.erode(channel, block)[1:, 1:].max(initial=high)
        inner = _without_extremes(values)
        if inner.size > values.size / 100 and (span := np.ptp(inner)):
            low = inner.min() - span if inner.min() - low > FILL_DISTANCE * span else low
            high = inner.max() + span if high - inner.max() > FILL_DISTANCE * span else high
        ranges.append((float(low), float(high)))
    return ranges


def _channels(count: int) -> str:
    return '1 channel' if count == 1 else f'{count} channels'
