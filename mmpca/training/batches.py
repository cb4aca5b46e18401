"""Batches whose images differ in size, and the loops that score them."""

import copy
import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.logging import HistoryBuffer
from mmengine.model import is_model_wrapper
from mmengine.runner import autocast, loops
from mmseg.models import SegDataPreProcessor
from torch import nn

from ..engine.detector_limits import without_limits
from ..engine.folding import fold_batch_norm
from ..utils.errors import InputError
from ..utils.precision import dtype_of
from .runner_parts import bare_model

Batch = dict[str, Sequence[Any]]
Losses = dict[str, HistoryBuffer]


class ValLoop(loops.ValLoop):
    """Images of different sizes go through the model one by one, so padding changes no score."""

    def run_iter(self, idx: int, data_batch: Any) -> None:
        _score(self, 'val', self.runner.model, self.val_loss, idx, data_batch)


class TestLoop(loops.TestLoop):
    """As `ValLoop`. In 16 bits it folds batch norm as `predict` does, so that both round alike."""

    def run_iter(self, idx: int, data_batch: Any) -> None:
        if idx == 0:  # after EMAHook has swapped its weights in
            self._model = self.runner.model
            if dtype_of(bare_model(self._model)) != torch.float32:
                is_wrapped = is_model_wrapper(self._model)
                self._model = copy.deepcopy(self._model.module if is_wrapped else self._model)
                fold_batch_norm(self._model)
        _score(self, 'test', self._model, self.test_loss, idx, data_batch)


@torch.no_grad()
def _score(
    loop: ValLoop | TestLoop,
    stage: str,
    model: nn.Module,
    losses: Losses,
    index: int,
    batch: Batch,
) -> None:
    loop.runner.call_hook(f'before_{stage}_iter', batch_idx=index, data_batch=batch)
    outputs = []
    for part in _parts_of_one_size(batch):
        with autocast(enabled=loop.fp16):
            step = functools.partial(getattr(model, f'{stage}_step'), part)
            outputs += loops._update_losses(without_limits(model, step), losses)[0]
    loop.evaluator.process(data_samples=outputs, data_batch=batch)
    loop.runner.call_hook(f'after_{stage}_iter', batch_idx=index, data_batch=batch, outputs=outputs)


def _parts_of_one_size(batch: Batch) -> list[Batch]:
    inputs = batch.get('inputs') if isinstance(batch, dict) else None
    if not isinstance(inputs, list | tuple):
        return [batch]
    # Test-time augmentation has a batch for each variant.
    has_variants = isinstance(inputs[0], list | tuple)
    variants = inputs if has_variants else [inputs]
    if all(len({getattr(image, 'shape', 0) for image in each}) == 1 for each in variants):
        return [batch]

    def pick(values: Sequence[Any], index: int) -> list[Any]:
        return [[each[index]] for each in values] if has_variants else [values[index]]

    return [{key: pick(batch[key], index) for key in batch} for index in range(len(variants[0]))]


def pad_to_largest(preprocessor: nn.Module | None) -> None:
    """Make `size` the least size of a training batch, to which MMSeg would pad each image alone."""
    if not isinstance(preprocessor, SegDataPreProcessor):
        return
    for_tests = preprocessor.test_cfg or {}
    if for_tests.get('size') and for_tests.get('size_divisor'):
        raise InputError(
            'MMSeg pads test images to a size or to a multiple, not both: set '
            'model.data_preprocessor.test_cfg.size_divisor=None.'
        )
    if (size := preprocessor.size) is not None:
        least = (size, size) if type(size) is int else size[-2:]
        fit = functools.partial(_fit_size, least, preprocessor.size_divisor or 1)
        preprocessor.register_forward_pre_hook(fit)
        preprocessor.size_divisor = None  # MMSeg refuses the two together


def _fit_size(
    least: Sequence[int], divisor: int, preprocessor: SegDataPreProcessor, arguments: tuple
) -> None:
    sides = zip(least, *(image.shape[-2:] for image in arguments[0]['inputs']), strict=True)
    preprocessor.size = tuple(math.ceil(max(side) / divisor) * divisor for side in sides)
