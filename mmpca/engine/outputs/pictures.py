"""Pictures of a prediction. Images are (H, W, 3) RGB, labels (H, W), and palettes (K, 3)."""

import functools

import cv2
import numpy as np
from PIL import Image

from ...utils.palette import full_palette

OVERLAY_OPACITY = 0.5


def mask_picture(labels: np.ndarray, palette: np.ndarray) -> Image.Image | np.ndarray:
    """0 and 255 for two classes; for more, a palette image whose indices are the classes."""
    if len(palette) == 2:
        return mask_values(labels, 2)
    picture = Image.fromarray(labels)
    picture.putpalette(_of_all_values(palette).tobytes())
    return picture


def mask_values(labels: np.ndarray, num_classes: int) -> np.ndarray:
    return (labels == 1).view(np.uint8) * np.uint8(255) if num_classes == 2 else labels


def foreground_of(labels: np.ndarray, foreground: range) -> np.ndarray:
    """1 at these labels, and 0 at the background and where there is no data."""
    return ((labels >= foreground[0]) & (labels <= foreground[-1])).view(np.uint8)


def overlay_picture(
    image: np.ndarray, labels: np.ndarray, palette: np.ndarray, foreground: range
) -> np.ndarray:
    """The image, with its foreground tinted in each class's colour."""
    colours = cv2.applyColorMap(labels, _of_all_values(palette)[:, None])
    tinted = cv2.addWeighted(image, 1 - OVERLAY_OPACITY, colours, OVERLAY_OPACITY, 0, dst=colours)
    return cv2.copyTo(image, 1 - foreground_of(labels, foreground), tinted)


def object_overlay_picture(image: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The image, with a colour for each object."""
    palette = _object_palette()
    shades = np.insert(np.arange(ids.max()) % (len(palette) - 1) + 1, 0, 0).astype(np.uint8)
    return overlay_picture(image, shades[ids], palette, range(1, len(palette)))


def cutout_picture(image: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """RGBA. What is cut away is erased, not just hidden."""
    picture = cv2.copyTo(cv2.cvtColor(image, cv2.COLOR_RGB2RGBA), opacity)
    return cv2.insertChannel(opacity, picture, 3)


@functools.cache
def _object_palette() -> np.ndarray:
    return full_palette(256)


def _of_all_values(palette: np.ndarray) -> np.ndarray:
    table = np.zeros((256, 3), np.uint8)
    table[: len(palette)] = palette
    return table
