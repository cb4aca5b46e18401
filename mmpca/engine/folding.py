"""Folding batch norm into the convolutions before it, for prediction."""

import inspect
from collections.abc import Iterator
from itertools import pairwise

from mmcv.cnn import ConvModule
from mmseg.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils import fuse_conv_bn_eval

from ..utils.precision import is_plain_conv


def fold_batch_norm(model: nn.Module) -> None:
    """Put `model` in evaluation mode and fold it in place. It can no longer be trained.

    mmcv's `fuse_conv_bn` goes by the order in which layers were declared, and so breaks the
    networks that normalise first, such as PIDNet. This folds only where the order of use is known.
    """
    for parent in list(model.eval().modules()):
        if inspect.ismethod(fold := getattr(parent, 'fold', None)):
            fold()  # a backbone that knows its own blocks
        for conv_name, norm_name in _conv_then_norm(parent):
            conv, norm = parent._modules.get(conv_name), parent._modules.get(norm_name)
            if is_plain_conv(conv) and isinstance(norm, _BatchNorm) and norm.track_running_stats:
                parent.add_module(conv_name, fuse_conv_bn_eval(conv, norm))  # type: ignore[type-var]
                parent.add_module(norm_name, nn.Identity())


def _conv_then_norm(parent: nn.Module) -> Iterator[tuple[str, str]]:
    """The names of children of which the second gets the first one's output, and nothing else."""
    if isinstance(parent, ConvModule):
        if parent.order[:2] == ('conv', 'norm') and not parent.efficient_conv_bn_eval_forward:
            yield 'conv', parent.norm_name
    elif isinstance(parent, ResNet | BasicBlock | Bottleneck):
        yield from ((f'conv{number}', f'bn{number}') for number in (1, 2, 3))
    elif type(parent).forward is nn.Sequential.forward:
        yield from pairwise(parent._modules)
