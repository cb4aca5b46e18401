"""Pictures of a prediction. Photos are (H, W, 3) RGB, labels (H, W), and palettes (K, 3)."""

import cv2
import numpy as np
from PIL import Image

OVERLAY_OPACITY = 0.5


def mask_picture(labels: np.ndarray, palette: np.ndarray) -> Image.Image:
    """0 and 255 for two classes; for more, a palette image whose indices are the classes."""
    if len(palette) == 2:
        return Image.fromarray(labels * np.uint8(255))
    picture = Image.fromarray(labels)
    picture.putpalette(palette.tobytes())
    return picture


def overlay_picture(photo: np.ndarray, labels: np.ndarray, palette: np.ndarray) -> Image.Image:
    """The photo tinted with each class's colour. With two classes the background stays as it is."""
    tinted = cv2.addWeighted(
        photo, 1 - OVERLAY_OPACITY, palette.take(labels, 0), OVERLAY_OPACITY, 0
    )
    if len(palette) == 2:
        tinted = cv2.copyTo(tinted, labels, photo.copy())
    return Image.fromarray(tinted)


def cutout_picture(photo: np.ndarray, labels: np.ndarray) -> Image.Image:
    """All but class 0, on a transparent ground. What is cut away is erased, not just hidden."""
    return Image.fromarray(cv2.copyTo(cv2.cvtColor(photo, cv2.COLOR_RGB2RGBA), labels))


def soft_cutout_picture(photo: np.ndarray, foreground: np.ndarray) -> Image.Image:
    """With the probability of the foreground, (H, W), as its opacity."""
    alpha = cv2.convertScaleAbs(foreground, alpha=255)
    return Image.fromarray(cv2.copyTo(np.dstack([photo, alpha]), alpha))
