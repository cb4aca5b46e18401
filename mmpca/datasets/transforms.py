"""Pipeline steps. Randomness is NumPy's global one, which MMEngine seeds in each worker."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform, LoadImageFromFile
from mmseg.datasets import PackSegInputs
from mmseg.registry import TRANSFORMS
from numpy.typing import ArrayLike

from ..shape.crops import Square
from ..shape.masks import resize, resize_labels, size_for_long_side
from ..utils.config_parts import type_name
from ..utils.errors import InputError
from .image_coding import ImageCoding
from .images import read_pixels
from .masks.coding import IGNORE
from .samples import LABEL_KEYS, labels_of

Sample = dict[str, Any]
PACKED_KEYS = inspect.signature(PackSegInputs).parameters['meta_keys'].default
STRIP_RATIO, TYPICAL_GREY = 2, 115


@TRANSFORMS.register_module()
class LoadPhoto(LoadImageFromFile):
    """What `LoadImageFromFile` stands for in our data sets: any depth, channels and slices.

    `photo_coding` serves for a sample that comes from no data set, as in `inference_model`.
    """

    def __init__(self, photo_coding: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.photo_coding = photo_coding or {}

    def transform(self, results: Sample) -> Sample:
        path = results['img_path']
        coding = ImageCoding(**results.get('photo_coding', self.photo_coding))
        image = coding.encode(read_pixels(path, results.get('page')), path)
        results['img'] = image.astype(np.float32) if self.to_float32 else image
        results['img_shape'] = results['ori_shape'] = image.shape[:2]
        return results


def own_pipeline(steps: Any) -> Any:
    """A pipeline's config with our loader, and with samples that say where their labels are."""
    if isinstance(steps, list | tuple):
        return [own_pipeline(step) for step in steps]
    if not isinstance(steps, dict):
        return steps
    name = type_name(steps)
    if name == 'LoadImageFromFile' and steps.get('color_type', 'color') == 'color':
        return {**steps, 'type': LoadPhoto}
    if name == 'PackSegInputs':
        return {**steps, 'meta_keys': (*steps.get('meta_keys', PACKED_KEYS), *LABEL_KEYS)}
    if 'transforms' in steps:
        return {**steps, 'transforms': own_pipeline(steps['transforms'])}
    return steps


def _by_four_channels(change: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> np.ndarray:
    """OpenCV takes at most four channels in some of its functions."""
    if image.ndim < 3 or image.shape[2] <= 4:
        return change(image)
    starts = range(0, image.shape[2], 4)
    return np.dstack([change(np.ascontiguousarray(image[:, :, at : at + 4])) for at in starts])


@TRANSFORMS.register_module()
class LoadMask(BaseTransform):
    """Read a sample's mask as its data set has decided, at the size of its image.

    A sample with no mask, as in inference, passes unchanged.
    """

    def transform(self, results: Sample) -> Sample:
        if 'seg_map_path' not in results:
            return results
        if (labels := labels_of(results)) is None:
            raise InputError(
                f'LoadMask cannot know what the values in {results["seg_map_path"]} mean: use it '
                "with MaskFolderDataset, and LoadAnnotations with MMSeg's own data sets."
            )
        results['gt_seg_map'] = resize_labels(labels, results.get('ori_shape', labels.shape)[:2])
        results.setdefault('seg_fields', []).append('gt_seg_map')
        return results


@TRANSFORMS.register_module()
class ResizeLongSide(BaseTransform):
    """Resize the image, and any mask loaded so far, to a longer side of `size`."""

    def __init__(self, size: int) -> None:
        self.size = size

    def transform(self, results: Sample) -> Sample:
        height, width = results['img'].shape[:2]
        size = size_for_long_side((height, width), self.size)
        results['img'] = resize(results['img'], size)
        for key in results.get('seg_fields', []):
            is_labels = results[key].dtype == np.uint8
            results[key] = (resize_labels if is_labels else _resize_ids)(results[key], size)
        results.update(img_shape=size, scale_factor=(size[1] / width, size[0] / height))
        return results


def _resize_ids(ids: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(ids, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


@TRANSFORMS.register_module()
class RandomWindow(BaseTransform):
    """Flip, scale, rotate, shift and crop at random, in one resampling.

    Args:
        size: The crop's (height, width).
        max_zoom: The scale is between `1 / max_zoom` and `max_zoom`.
        max_degrees: The largest rotation.
        max_shift: How many pixels the crop may move beyond the places where it fits.
        flip: Whether half the samples are mirrored left to right.
        outside_colour, outside_label: What fills the crop beyond the image; the colour is BGR.
            Maps other than the labels, such as object ids, are filled with 0.
        mirror_labels: The label that each class has in a mirror image, if some are left or right.
    """

    def __init__(
        self,
        size: tuple[int, int],
        max_zoom: float = 1.2,
        max_degrees: float = 15,
        max_shift: float = 24,
        flip: bool = True,
        outside_colour: tuple[int, int, int] = (104, 116, 124),
        outside_label: int = IGNORE,
        mirror_labels: Sequence[int] = (),
    ) -> None:
        self.size = (size[0], size[1])
        self.max_zoom = max_zoom
        self.max_degrees = max_degrees
        self.max_shift = max_shift
        self.flip = flip
        self.outside_colour = tuple(outside_colour)
        self.outside_label = outside_label
        self.mirror_labels = mirror_labels

    def transform(self, results: Sample) -> Sample:
        crop = self.size[::-1]
        matrix = self._random_matrix(np.array(results['img'].shape[1::-1]), np.array(crop))
        is_colour = results['img'].shape[2:] == (3,)
        outside = self.outside_colour if is_colour else (self.outside_colour[1],) * 4
        results['img'] = _by_four_channels(
            lambda part: cv2.warpAffine(part, matrix, crop, borderValue=outside), results['img']
        )
        for key in results.get('seg_fields', []):
            fill = (self.outside_label if key == 'gt_seg_map' else 0,)
            results[key] = cv2.warpAffine(
                results[key], matrix, crop, flags=cv2.INTER_NEAREST, borderValue=fill
            )
        if self.mirror_labels and np.linalg.det(matrix[:, :2]) < 0:
            results['gt_seg_map'] = swap_labels(results['gt_seg_map'], self.mirror_labels)
        results['img_shape'] = self.size
        return results

    def _random_matrix(self, image: np.ndarray, crop: np.ndarray) -> np.ndarray:
        """Both sizes are (width, height)."""
        zoom = self.max_zoom ** np.random.uniform(-1, 1)
        angle = math.radians(self.max_degrees * np.random.uniform(-1, 1))
        cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
        mirror = -1 if self.flip and np.random.random() < 0.5 else 1
        linear = np.array([[mirror * cos, sin], [-mirror * sin, cos]])
        reach = np.maximum(zoom * image - crop, 0) / 2 + self.max_shift
        shift = np.random.uniform(-reach, reach)
        if image.max() > STRIP_RATIO * image.min():  # or a turned crop would miss the strip
            shift = linear @ shift / zoom
        return np.column_stack([linear, (crop - 1) / 2 + shift - linear @ ((image - 1) / 2)])


def swap_labels(labels: np.ndarray, mirror_labels: Sequence[int]) -> np.ndarray:
    """Give each class the label that it has in a mirror image. Ignored pixels stay so."""
    return np.array([*mirror_labels, *range(len(mirror_labels), 256)], np.uint8)[labels]


@TRANSFORMS.register_module()
class JitterColour(BaseTransform):
    """Change saturation, contrast, brightness and tint at random, in one pass over the image.

    Each of the first three changes by up to `strength`, and each channel by a fifth of that.
    Channels that are not red, green and blue are never mixed.
    """

    def __init__(self, strength: float = 0.3) -> None:
        self.strength = strength

    def transform(self, results: Sample) -> Sample:
        saturation, contrast, brightness = 1 + self.strength * np.random.uniform(-1, 1, 3)
        count = np.atleast_3d(results['img']).shape[2]
        gains = brightness + self.strength / 5 * np.random.uniform(-1, 1, (count, 1))
        mixing = saturation * np.eye(3) + (1 - saturation) / 3 if count == 3 else np.eye(count)
        # Around a photo's grey, more contrast would turn a dark image black.
        pivot = min(TYPICAL_GREY, 2 * results['img'][::4, ::4].mean())
        offset = np.full(count, (1 - contrast) * pivot)
        matrix = gains * np.column_stack([contrast * mixing, offset])
        image = cv2.transform(results['img'], matrix)
        results['img'] = image if image.dtype == np.uint8 else image.clip(0, 255)
        return results


def crop_sample(
    results: Sample, mask: np.ndarray, box: ArrayLike, size: int, jitter: float
) -> Sample:
    """The square around `box`, whose sides first move by up to `jitter` of it, with `mask`."""
    corners = np.reshape(box, (2, 2))
    moves = jitter * np.random.uniform(-1, 1, (2, 2)) * (corners[1] - corners[0])
    square = Square.around((corners + moves).ravel().tolist())
    return results | dict(
        img=square.crop(results['img'], size),
        gt_seg_map=(square.crop(mask.view(np.uint8) * 255, size) > 127).view(np.uint8),
        seg_fields=['gt_seg_map'],
        img_shape=(size, size),
        ori_shape=(size, size),
    )
