"""One decoded page of an image file, whichever library read it."""

from dataclasses import dataclass

import numpy as np

from ..utils.errors import InputError

MAX_PIXELS = 150_000_000
MAX_BANDS = 16
# A real opacity is 0 or full nearly everywhere.
OPACITY_SHARE = 0.9


@dataclass(frozen=True)
class Page:
    """The arrays are as stored, before any EXIF rotation.

    Attributes:
        bands: (H, W, C), RGB first. A palette image has the colours that a viewer shows.
        alpha: The (H, W) opacity, if the file declares one.
        indices: A palette image's (H, W) indices.
        orientation: 1 if the pixels are stored upright; 2 to 8 are EXIF's flips and turns.
        lossy: Whether the compression blurs values.
        alpha_is_band: Whether `alpha` holds measurements, such as near infrared.
        no_data: The value that marks missing pixels in a GeoTIFF.
    """

    bands: np.ndarray
    alpha: np.ndarray | None = None
    indices: np.ndarray | None = None
    orientation: int = 1
    lossy: bool = False
    alpha_is_band: bool = False
    no_data: float | None = None

    def upright_bands(self) -> np.ndarray:
        bands = (
            np.dstack([self.bands, np.asarray(self.alpha)]) if self.alpha_is_band else self.bands
        )
        return turn_upright(bands, self.orientation)


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])


def is_opacity(alpha: np.ndarray) -> bool:
    opaque = alpha >= 0.99 * (1 if alpha.dtype.kind == 'f' else np.iinfo(alpha.dtype).max)
    if alpha.dtype.kind == 'f' and alpha.max() > 1:
        return False
    return bool(opaque.any() and (opaque | (alpha == 0)).mean() >= OPACITY_SHARE)


def check_size(size: tuple[int, ...], name: object) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise too_large(name)


def too_large(name: object) -> InputError:
    return InputError(
        f'{name} has over {MAX_PIXELS // 10**6} megapixels, the limit: scale it down.'
    )
