"""A stand-in for mmcv's compiled operators, without which `mmseg.models` does not import."""

import importlib.machinery
import importlib.util
import multiprocessing
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import torch
import torch.nn.functional as F
import wrapt

EXTENSION = 'mmcv._ext'


class MissingOperators(ModuleType):
    """Has every operator, as mmcv checks on import. One with no substitute fails if called."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith('__'):
            raise AttributeError(name)

        def missing(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(
                f'The operator {name} needs compiled mmcv, and only mmcv-lite is installed: '
                'install compiled mmcv (conda-forge has it), or use a model without this operator.'
            )

        return missing


def _torchvision() -> ModuleType:
    """Imported at the first call, because it takes a second and most models never need it."""
    return importlib.import_module('torchvision.ops')


def sigmoid_focal_loss(
    logits: torch.Tensor,
    target: torch.Tensor,
    gamma: float,
    alpha: float,
    weight: torch.Tensor | None,
    reduction: str,
) -> torch.Tensor:
    """mmcv's operator as FocalLoss calls it on CUDA: unweighted and unreduced."""
    classes = logits.shape[1]
    one_hot = F.one_hot(target, classes + 1)[:, :classes].to(logits)
    return _torchvision().sigmoid_focal_loss(logits, one_hot, alpha, gamma, reduction)


def nms(
    boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int
) -> torch.Tensor:
    """With `offset=1`, a box includes its right and bottom pixels."""
    corners = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
    return _torchvision().nms(corners, scores.float(), iou_threshold)


def roi_align_forward(
    features: torch.Tensor,
    rois: torch.Tensor,
    output: torch.Tensor,
    *argmax: torch.Tensor,
    **options: Any,
) -> None:
    if options['pool_mode'] == 0:
        getattr(MissingOperators(EXTENSION), "roi_align with pool_mode='max'")()
    size = options['aligned_height'], options['aligned_width']
    sampling = options['spatial_scale'], options['sampling_ratio'], options['aligned']
    output.copy_(_torchvision().roi_align(features.float(), rois.float(), size, *sampling))


def roi_align_backward(
    gradient: torch.Tensor,
    rois: torch.Tensor,
    y: torch.Tensor,
    x: torch.Tensor,
    result: torch.Tensor,
    **options: Any,
) -> None:
    grid = options['spatial_scale'], options['aligned_height'], options['aligned_width']
    sampling = options['sampling_ratio'], options['aligned']
    backward = torch.ops.torchvision._roi_align_backward
    result.copy_(backward(gradient.float(), rois.float(), *grid, *result.shape, *sampling))


def find_loader(name: str) -> object:
    """OpenMMLab looks for the compiled operators with this, which Python 3.14 has removed."""
    return getattr(importlib.util.find_spec(name), 'loader', None)


def install() -> None:
    """Put the stand-in in place, unless the compiled operators are there."""
    vars(pkgutil).setdefault('find_loader', find_loader)
    if EXTENSION in sys.modules or importlib.util.find_spec(EXTENSION) is not None:
        return
    stand_in = MissingOperators(EXTENSION)
    stand_in.__spec__ = importlib.machinery.ModuleSpec(EXTENSION, None)
    vars(stand_in).update({op.__name__: op for op in (nms, roi_align_forward, roi_align_backward)})
    sys.modules[EXTENSION] = stand_in
    # A spawned worker unpickles this, and so imports this module, before its data set.
    multiprocessing.current_process()._config[__name__] = install  # type: ignore[attr-defined]
    for library in ('mmseg', 'mmdet'):
        wrapt.register_post_import_hook(
            lambda losses: vars(losses).update(_sigmoid_focal_loss=sigmoid_focal_loss),
            f'{library}.models.losses.focal_loss',
        )


install()
