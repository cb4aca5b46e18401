"""Making `test` resize each image as `predict` does, so that a scene keeps its zoom there too."""

from collections.abc import Mapping
from typing import Any

from mmcv.transforms import BaseTransform
from mmengine.config import Config
from mmseg.registry import TRANSFORMS

from ..datasets.image_coding import ImageCoding
from ..datasets.images import read_header
from ..modelfile.spec import ModelSpec
from ..shape.masks import resize
from ..shape.tiles import Tiling
from ..utils.config_parts import InputKind, inference_steps, type_name
from .scale import Scale, input_size, scene_tiling


@TRANSFORMS.register_module()
class ResizeAsInPredict(BaseTransform):
    def __init__(self, long_side: int | None, coding: dict[str, Any], scale: Scale) -> None:
        self.long_side, self.coding, self.scale = long_side, ImageCoding(**coding), scale

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        path, image = results['img_path'], results['img']
        header = read_header(path)._replace(size=image.shape[:2])
        size = input_size(self.long_side, self.coding, header, self.scale, path)
        return results | dict(img=resize(image, size), img_shape=size)


def resize_as_in_predict(config: Config, dataset_meta: Mapping[str, Any], scale: Scale) -> None:
    """Change a config that is about to be tested, unless its pipeline has a scale of its own."""
    spec = ModelSpec.from_config(config, dataset_meta)
    is_plain = spec.scope == 'mmseg' and spec.input_kind is InputKind.IMAGE
    if not is_plain or (spec.image_steps and not spec.long_side):
        return
    if not (scale or spec.coding.pixel_size or (spec.long_side and spec.coding.sizes)):
        return
    step = dict(
        type='ResizeAsInPredict',
        long_side=spec.long_side,
        coding=spec.coding.as_dict(),
        scale=scale,
    )
    for steps in (inference_steps(config), config.get('tta_pipeline') or []):
        others = [each for each in steps if type_name(each) != 'ResizeLongSide']
        if steps and (len(others) < len(steps) or not spec.long_side):
            steps[:] = [others[0], step, *others[1:]]
    given = config.model.get('test_cfg') or {}
    tiling = Tiling.of(given, (config.model.get('data_preprocessor') or {}).get('test_cfg'))
    config.model.test_cfg = {**given, **scene_tiling(tiling, spec.long_side).as_test_cfg()}
