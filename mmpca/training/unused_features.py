"""Distributed training of a head that reads only some of the backbone's feature maps.

DistributedDataParallel waits for a gradient of every parameter, such as those of the norms on
Swin's unread stages. Its `find_unused_parameters` would break activation checkpointing.
"""

from typing import Any

import torch


class _Tie(torch.autograd.Function):
    """The identity. Autograd passes it zeros as the gradient of an output that was not used."""

    @staticmethod
    def forward(context: Any, *features: torch.Tensor) -> Any:
        return tuple(feature.detach() for feature in features)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        return gradients


def give_all_features_gradients(segmentor: Any) -> None:
    last = segmentor.neck if segmentor.with_neck else segmentor.backbone
    last.register_forward_hook(_tied)


def _tied(module: Any, inputs: Any, features: Any) -> Any:
    if type(features) in (list, tuple) and all(map(torch.is_tensor, features)):
        return type(features)(_Tie.apply(*features))
    return features
