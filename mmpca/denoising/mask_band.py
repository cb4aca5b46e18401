"""A mask as the last band of its photo, which is what a photo denoiser takes."""

import zlib
from pathlib import Path

import numpy as np
from mmcv.transforms import BaseTransform
from mmseg.registry import TRANSFORMS

from ..datasets.transforms import Sample
from ..noise.segmenter import segmenter_noise
from ..shape.masks import resize_mask


def with_mask_band(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`image` is as in a pipeline. MMSeg makes RGB only of three bands, so that is done here."""
    image = np.atleast_3d(image)
    bands = image[:, :, ::-1] if image.shape[2] == 3 else image
    return np.dstack([bands, mask.astype(image.dtype) * 255])


@TRANSFORMS.register_module()
class LoadNoisyMask(BaseTransform):
    """Appends a copy of the label, with a segmenter's kind of mistakes, to the image's bands.

    Args:
        fixed: Give an image the same noise every time, as validation needs.
    """

    def __init__(self, fixed: bool = False) -> None:
        self.fixed = fixed

    def transform(self, results: Sample) -> Sample:
        name = Path(results['img_path']).name.encode(errors='replace')
        rng = np.random.default_rng(zlib.crc32(name) if self.fixed else np.random.randint(2**31))
        image = np.atleast_3d(results['img'])
        mask = resize_mask(results['gt_seg_map'] == 1, image.shape[:2])
        grey = image[:, :, image.shape[2] // 2].astype(np.uint8)
        results['img'] = with_mask_band(image, segmenter_noise(mask, grey, rng))
        return results
