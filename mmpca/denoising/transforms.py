"""Pipeline steps for denoising. Randomness is NumPy's global one, as in all of MMSeg's."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from ..datasets.transforms import RandomWindow, Sample, crop_sample
from ..noise import Scene, corrupt
from ..shape.crops import bounding_box
from ..utils.errors import InputError
from .scenes import CLUSTERS, probability_maps

# A little over one half, so that the benchmark's lowest bin is well covered.
STRENGTHS = (0, 0.55)


def as_photo(mask: np.ndarray) -> np.ndarray:
    """White on black, in three channels, which any backbone takes."""
    return cv2.cvtColor(mask.astype(np.uint8) * np.uint8(255), cv2.COLOR_GRAY2BGR)


def sample_of(scene: Scene) -> Sample:
    """With the clean shape as its input and its label."""
    return dict(
        scene=scene,
        img=as_photo(scene.mask),
        gt_seg_map=scene.mask.astype(np.uint8),
        seg_fields=['gt_seg_map'],
        img_shape=scene.mask.shape,
        ori_shape=scene.mask.shape,
    )


class Noise(BaseTransform):
    """Sets `img` to a noisy copy of the label, at a random strength in the given range.

    Outside `DenoisingDataset`, it follows `LoadMask` and works from the sample's own photo.
    """

    name: str

    def __init__(self, strength: Sequence[float] | float = STRENGTHS) -> None:
        limits = np.ravel(strength)
        if len(limits) not in (1, 2) or not 0 <= limits[0] <= limits[-1] < 1:
            raise InputError(
                f'{type(self).__name__} needs a strength, or a (lowest, highest) pair, from 0 to '
                f'under 1, not {strength}.'
            )
        self.strength = (limits[0], limits[-1])

    def transform(self, results: Sample) -> Sample:
        rng = np.random.default_rng(np.random.randint(2**31, size=2))
        scene = results.get('scene') or self._own_scene(results, rng)
        results['img'] = as_photo(corrupt(scene, self.name, rng.uniform(*self.strength), rng=rng))
        return results

    def _own_scene(self, results: Sample, rng: np.random.Generator) -> Scene:
        mask, photo = results['gt_seg_map'] == 1, results['img']
        clusters = [rng.choice(CLUSTERS)] if self.name == 'thresholded_probability' else []
        return Scene(mask, [photo], probability_maps(mask, photo, clusters, rng))


@TRANSFORMS.register_module()
class SaltAndPepperNoise(Noise):
    name = 'salt_and_pepper'


@TRANSFORMS.register_module()
class CircleNoise(Noise):
    name = 'circle'


@TRANSFORMS.register_module()
class RealImageNoise(Noise):
    name = 'real_image'


@TRANSFORMS.register_module()
class OcclusionNoise(Noise):
    name = 'occlusion'


@TRANSFORMS.register_module()
class ThresholdedProbabilityNoise(Noise):
    name = 'thresholded_probability'


@TRANSFORMS.register_module()
class DetectionNoise(Noise):
    """Needs a `DenoisingDataset` with `detectors`."""

    name = 'detection'


@TRANSFORMS.register_module()
class RandomPose(RandomWindow):
    """`RandomWindow` for a scene, before its noise: resampling would blur the noise itself.

    Args:
        max_stretch: A random direction grows by up to this factor, and the area stays. It makes
            new shapes of the few that there are.
    """

    def __init__(self, size: tuple[int, int], max_stretch: float = 1, **kwargs: Any) -> None:
        super().__init__(size, **kwargs)
        self.max_stretch = max_stretch

    def transform(self, results: Sample) -> Sample:
        scene, window = results['scene'], np.array(self.size[::-1])
        matrix = self._random_matrix(np.array(scene.mask.shape[::-1]), window)
        stretch, centre = self._random_stretch(), (window - 1) / 2
        matrix = stretch @ matrix
        matrix[:, 2] += centre - stretch @ centre
        return results | sample_of(scene.warped(matrix, self.size))

    def _random_stretch(self) -> np.ndarray:
        factor, angle = self.max_stretch ** np.random.random(), np.random.uniform(0, np.pi)
        axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return axes @ np.diag([factor, 1 / factor]) @ axes.T


@TRANSFORMS.register_module()
class CropShape(BaseTransform):
    """Cuts out the square around the clean shape's box, with the options of `CropInstance`."""

    def __init__(self, size: int = 256, jitter: float = 0.0) -> None:
        self.size = size
        self.jitter = jitter

    def transform(self, results: Sample) -> Sample:
        mask = results['gt_seg_map'] == 1
        box = bounding_box(mask if mask.any() else ~mask)
        return crop_sample(results, mask, box, self.size, self.jitter)
