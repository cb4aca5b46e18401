"""Checking and resizing masks and label maps."""

from typing import TYPE_CHECKING, Any, Union

import cv2
import numpy as np

from ..utils.errors import InputError, first_few

if TYPE_CHECKING:
    import torch

Array = Union[np.ndarray, 'torch.Tensor']


def to_numpy(array: Array) -> np.ndarray:
    return array.detach().cpu().numpy() if hasattr(array, 'detach') else np.asarray(array)


def same_kind(result: Array, given: Array) -> Any:
    """Return `result` as a tensor on `given`'s device if `given` is a tensor, else as an array."""
    if not hasattr(given, 'detach'):
        return to_numpy(result)
    import torch

    return torch.as_tensor(result, device=given.device)


def as_binary(masks: Array) -> np.ndarray:
    """Return (H, W) or (N, H, W) masks as booleans, refusing anything but 0 and 1."""
    array = to_numpy(masks)
    if array.ndim not in (2, 3):
        raise InputError(f'A mask has shape (H, W) or (N, H, W), not {array.shape}.')
    if array.dtype == bool:
        return array
    binary = array != 0
    if not np.array_equal(binary, array):
        values = first_few(np.unique(array).tolist())
        raise InputError(f'A mask holds only 0 and 1, but this one holds {values}: threshold it.')
    return binary


def size_for_long_side(size: tuple[int, ...], long_side: int) -> tuple[int, int]:
    """The (height, width) with the aspect ratio of `size` whose longer side is `long_side`."""
    factor = long_side / max(size[:2])
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def resize(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize to (height, width): by area when shrinking, bilinearly when growing."""
    if image.ndim == 3 and image.shape[2] > 4:  # more than OpenCV shrinks at once
        return np.dstack([resize(image[:, :, :4], size), resize(image[:, :, 4:], size)])
    shrinks = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(
        image, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )


def resize_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize a boolean mask: a new pixel is set if over half of it is covered."""
    return resize(mask.view(np.uint8) * 255, size) > 127


def resize_labels(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Resize a uint8 label map: each new pixel takes the label that covers most of it.

    Nearest-neighbour resizing would leave stairs and, in OpenCV, shift the map by half a pixel.
    """
    if labels.shape == tuple(size):
        return labels
    resized, best = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for label in np.flatnonzero(np.bincount(labels.ravel())):
        cover = resize((labels == label).view(np.uint8) * 255, size)
        np.copyto(resized, np.uint8(label), where=cover > best)
        np.maximum(best, cover, out=best)
    return resized


def largest_part(mask: np.ndarray) -> np.ndarray:
    """The largest connected part of a boolean mask."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8))
    return mask if count <= 2 else parts == 1 + np.bincount(parts[mask])[1:].argmax()
