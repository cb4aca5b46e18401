"""The six noises. A `photo` is a uint8 image of (H, W) or (H, W, 3), at any size."""

import math
import warnings
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..shape.masks import Array, as_binary, resize, resize_mask
from ..utils.errors import InputError

# k-means is fitted to this many pixels, and then labels them all.
CLUSTERED_PIXELS = 1500
SMALLEST_CROP = 0.5


def salt_and_pepper(mask: Array, p: float = 0.1, *, rng: Generator) -> np.ndarray:
    """Flip pixels at random.

    Args:
        mask: The clean mask, (H, W).
        p: The probability that a pixel is flipped.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> noisy = salt_and_pepper(square, 0.1, rng=np.random.default_rng(0))
        >>> round(float(np.mean(noisy != square)), 1)
        0.1
    """
    mask = _one_mask(mask)
    return mask ^ (rng.random(mask.shape, np.float32) < _fraction('p', p))


def circle(mask: Array, count: int = 10, radius: float = 6, *, rng: Generator) -> np.ndarray:
    """Add or remove discs at random points of the outline, but not along the image's border.

    Args:
        mask: The clean mask, (H, W).
        count: The number of discs.
        radius: Their radius, in pixels.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> noisy = circle(square, count=5, radius=3, rng=np.random.default_rng(0))
        >>> bool((noisy != square).any()), bool(noisy[15:25, 15:25].all())
        (True, True)
    """
    if count < 0 or radius < 0:
        raise InputError(f'count and radius cannot be negative, but are {count} and {radius}.')
    noisy = _one_mask(mask).astype(np.uint8, order='C')
    outline = np.flatnonzero(noisy > cv2.erode(noisy, np.ones((3, 3), np.uint8)))
    if len(outline):
        for point, value in zip(rng.choice(outline, count), rng.integers(0, 2, count), strict=True):
            row, column = divmod(int(point), noisy.shape[1])
            cv2.circle(noisy, (column, row), round(radius), (int(value),), cv2.FILLED)
    return noisy.view(bool)


def real_image(mask: Array, photo: np.ndarray, share: float = 0.2, *, rng: Generator) -> np.ndarray:
    """Add false foreground: the darkest or brightest parts of a random crop of an image.

    Args:
        mask: The clean mask, (H, W).
        photo: Any image.
        share: Roughly the fraction of the background that becomes foreground.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> ramp = np.tile(np.arange(0, 240, 6, dtype=np.uint8), (40, 1))
        >>> noisy = real_image(square, ramp, 0.2, rng=np.random.default_rng(0))
        >>> round(float(noisy[~square].mean()), 1)
        0.2
    """
    mask = _one_mask(mask)
    return mask | _thresholded(photo, ~mask, share, rng)


def occlusion(mask: Array, photo: np.ndarray, share: float = 0.2, *, rng: Generator) -> np.ndarray:
    """Erase the object under the darkest or brightest parts of a random crop of an image.

    Args:
        mask: The clean mask, (H, W).
        photo: Any image.
        share: Roughly the fraction of the object that is erased.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> ramp = np.tile(np.arange(0, 240, 6, dtype=np.uint8), (40, 1))
        >>> noisy = occlusion(square, ramp, 0.2, rng=np.random.default_rng(0))
        >>> round(float(noisy[square].mean()), 1)
        0.8
    """
    mask = _one_mask(mask)
    return mask & ~_thresholded(photo, mask, share, rng)


def thresholded_probability(
    mask: Array, photo: np.ndarray, threshold: float = 0.5, clusters: int = 24, *, rng: Generator
) -> np.ndarray:
    """Segment the object by colour alone, by thresholding `foreground_probability`.

    Args:
        mask: The clean mask, (H, W).
        photo: The image that the mask belongs to.
        threshold: Pixels with a higher probability become foreground.
        clusters: The number of colour clusters.
        rng: The source of randomness.

    Returns:
        The noisy mask.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> photo = square * np.uint8(200)
        >>> photo[0, 0] = 200  # a background pixel with the object's colour
        >>> noisy = thresholded_probability(square, photo, rng=np.random.default_rng(0))
        >>> np.argwhere(noisy != square).tolist()
        [[0, 0]]
    """
    probability = foreground_probability(mask, photo, clusters, rng=rng)
    return probability > _fraction('threshold', threshold)


def foreground_probability(
    mask: Array, photo: np.ndarray, clusters: int = 24, *, rng: Generator
) -> np.ndarray:
    """Cluster an image's colours with k-means, and find how much of each cluster is foreground.

    Args:
        mask: The clean mask, (H, W).
        photo: The image that the mask belongs to.
        clusters: The number of colour clusters.
        rng: The source of randomness.

    Returns:
        For each pixel, the foreground fraction of its cluster: floats of (H, W).

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> grey = np.full((40, 40), 128, np.uint8)
        >>> float(foreground_probability(square, grey, rng=np.random.default_rng(0))[0, 0])
        0.25
    """
    # Imported here, because it would add half a second to every `import mmpca`.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    mask = _one_mask(mask)
    colours = resize(_checked(photo), mask.shape).reshape(mask.size, -1).astype(np.float64)
    sample = rng.choice(colours, CLUSTERED_PIXELS)
    with warnings.catch_warnings():
        warnings.simplefilter('ignore', ConvergenceWarning)  # fewer colours than clusters
        means = KMeans(clusters, n_init=1, max_iter=10, random_state=int(rng.integers(2**31)))
        labels = means.fit(sample).predict(colours)
    shares = np.bincount(labels, mask.ravel()) / np.maximum(np.bincount(labels), 1)
    return shares[labels].reshape(mask.shape)


def detection(mask: Array, predictions: Sequence[Array] | Array, *, rng: Generator) -> np.ndarray:
    """Pick one of several networks' predictions for the mask's image, at random.

    Args:
        mask: The clean mask, (H, W).
        predictions: One or more predicted masks, at any size.
        rng: The source of randomness.

    Returns:
        The chosen prediction, resized to the mask's size.

    Example:
        >>> square = np.pad(np.ones((20, 20), bool), 10)
        >>> detection(square, [np.ones((8, 8), bool)], rng=np.random.default_rng(0)).shape
        (40, 40)
    """
    if getattr(predictions, 'ndim', None) == 2:
        predictions = [predictions]  # type: ignore[list-item]
    if not len(predictions):
        raise InputError("Detection noise needs at least one network's prediction for the photo.")
    chosen = _one_mask(predictions[int(rng.integers(len(predictions)))])
    return resize_mask(chosen, _one_mask(mask).shape)


def _thresholded(photo: np.ndarray, region: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """The darkest or the brightest parts of a random view of `photo`: `share` of `region`."""
    extent = rng.uniform(SMALLEST_CROP, 1)
    height, width = (math.ceil(extent * side) for side in _checked(photo).shape[:2])
    top, left = rng.integers(0, (len(photo) - height + 1, photo.shape[1] - width + 1))
    view = resize(photo[top : top + height, left : left + width], region.shape)
    grey = view if view.ndim == 2 else cv2.cvtColor(view, cv2.COLOR_BGR2GRAY)
    grey = cv2.flip(grey, 1) if rng.random() < 0.5 else grey
    grey = cv2.bitwise_not(grey) if rng.random() < 0.5 else grey
    within = np.ascontiguousarray(region).view(np.uint8)
    below = np.append(0, cv2.calcHist([grey], [0], within, [256], [0, 256]).cumsum())
    return grey < np.abs(below - _fraction('share', share) * below[-1]).argmin().item()


def _one_mask(mask: Array) -> np.ndarray:
    binary = as_binary(mask)
    if binary.ndim != 2:
        raise InputError(f'A noise takes one mask of shape (H, W), not {binary.shape}.')
    return binary


def _checked(photo: np.ndarray) -> np.ndarray:
    if photo.dtype != np.uint8 or photo.ndim < 2 or photo.shape[2:] not in ((), (3,)):
        raise InputError(
            f'A photo is uint8 of shape (H, W) or (H, W, 3), not {photo.dtype} of {photo.shape}.'
        )
    return photo


def _fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise InputError(f'{name} must be between 0 and 1, not {value}.')
    return value
