"""Batches whose images differ in size."""

import functools
import math
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.models import SegDataPreProcessor
from mmseg.registry import HOOKS

from ..utils.errors import InputError
from .runner_parts import bare_model


@HOOKS.register_module()
class BatchSizesHook(Hook):
    """Lets images of different sizes share a batch.

    In validation and testing they go through the model one by one, so padding cannot change their
    scores. In training, `data_preprocessor.size` is the least size that they are padded to.
    """

    def after_register(self, runner: Runner) -> None:
        model = bare_model(runner.model)
        for step in ('val_step', 'test_step'):
            # Unlike a closure, this follows the model into a deep copy, such as EMA makes.
            setattr(model, step, functools.partial(_by_size, step, model))
        preprocessor = getattr(model, 'data_preprocessor', None)
        if not isinstance(preprocessor, SegDataPreProcessor):
            return
        for_tests = preprocessor.test_cfg or {}
        if for_tests.get('size') and for_tests.get('size_divisor'):
            raise InputError(
                'MMSeg pads test images to a size or to a multiple, not both: set '
                'model.data_preprocessor.test_cfg.size_divisor=None.'
            )
        if preprocessor.size is not None:
            least = (
                (preprocessor.size,) * 2 if type(preprocessor.size) is int else preprocessor.size
            )
            fit = functools.partial(_pad_to_largest, least, preprocessor.size_divisor or 1)
            preprocessor.register_forward_pre_hook(fit)
            preprocessor.size_divisor = None  # MMSeg refuses the two together


def _by_size(step: str, model: Any, data: Any) -> Any:
    run = getattr(type(model), step)
    images = data.get('inputs') if isinstance(data, dict) else None
    if (
        not isinstance(images, list | tuple)
        or len({getattr(each, 'shape', 0) for each in images}) < 2
    ):
        return run(model, data)
    singles = ({key: [data[key][index]] for key in data} for index in range(len(images)))
    return [output for single in singles for output in run(model, single)]


def _pad_to_largest(least: Any, divisor: int, preprocessor: Any, arguments: tuple) -> None:
    sizes = [least[-2:], *(image.shape[-2:] for image in arguments[0]['inputs'])]
    sides = zip(*sizes, strict=True)
    preprocessor.size = tuple(math.ceil(max(side) / divisor) * divisor for side in sides)
