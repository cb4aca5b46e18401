"""The steps from pixels to labels, shared by prediction, the two-step model and ONNX export."""

import math
from types import MethodType
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmseg.models import SegDataPreProcessor
from mmseg.structures import SegDataSample
from torch.overrides import TorchFunctionMode

from ..shape.masks import resize
from ..shape.patches import ceil_div


def network_input(model: Any, images: torch.Tensor) -> torch.Tensor:
    """Normalise and pad BGR images (N, C, H, W), as the model's data preprocessor would.

    MMSeg's own code for this cannot be exported with a free image size.
    """
    settings = model.data_preprocessor
    if type(settings) is not SegDataPreProcessor:
        batch = dict(inputs=list(images), data_samples=[SegDataSample() for _ in images])
        return settings(batch, False)['inputs']
    inputs = images.to(settings.device).float()
    if settings.channel_conversion and images.shape[1] == 3:
        inputs = inputs.flip(1)
    if hasattr(settings, 'mean'):
        inputs = (inputs - settings.mean) / settings.std
    padding = settings.test_cfg or {}
    least, divisor = padding.get('size') or (0, 0), padding.get('size_divisor') or 1
    below, right = (
        torch.sym_max(ceil_div(side, divisor) * divisor, floor) - side
        for side, floor in zip(inputs.shape[2:], least, strict=True)
    )
    return F.pad(inputs, (0, right, 0, below), value=settings.pad_val)  # type: ignore[arg-type]


def logits_of(model: Any, inputs: torch.Tensor) -> torch.Tensor:
    """Logits (N, K, H, W) for a `network_input`, with sliding windows if the model has them."""
    size = tuple(inputs.shape[2:])
    return model.inference(inputs, [dict(ori_shape=size, img_shape=size, pad_shape=size)]).float()


def to_labels(model: Any, logits: torch.Tensor, size: tuple[int, ...] | None = None) -> Any:
    """The best class at each pixel of logits (..., K, H, W).

    With a `size`, the logits are of one image, and the result is a uint8 array of that size.
    They are resized one class at a time, because all at once can take gigabytes.
    """
    if logits.shape[-3] == 1:  # MMSeg compares the sigmoid with a threshold
        threshold = model.decode_head.threshold
        logits = F.pad(logits, (0, 0, 0, 0, 1, 0), value=math.log(threshold / (1 - threshold)))
    if size is None:
        return logits.argmax(-3)
    planes = logits.cpu().numpy()
    if len(planes) == 2:
        return (resize(planes[1] - planes[0], size) > 0).view(np.uint8)
    labels, best = np.zeros(size, np.uint8), resize(planes[0], size)
    for label in range(1, len(planes)):
        scores = resize(planes[label], size)
        np.copyto(labels, np.uint8(label), where=scores > best)
        np.maximum(best, scores, out=best)
    return labels


def to_probabilities(logits: torch.Tensor, size: tuple[int, ...]) -> np.ndarray:
    """Logits (K, H, W) to each class's probability at `size`. One logit gives two classes."""
    planes = np.stack([resize(plane, size) for plane in logits.cpu().numpy()])
    scores = F.pad(torch.from_numpy(planes), (0, 0, 0, 0, int(len(planes) == 1), 0))
    return scores.softmax(0).numpy()


def use_fast_argmax(model: Any) -> None:
    """Spare this model MMSeg's `argmax`: on a CPU, `max` finds the same indices 50 times faster."""
    if hasattr(model, 'postprocess_result'):
        model.postprocess_result = MethodType(_fast_postprocess, model)


class _ArgmaxByMax(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.argmax and kwargs:
            return args[0].max(**kwargs).indices
        return func(*args, **kwargs or {})


def _fast_postprocess(model: Any, *args: Any) -> Any:
    with _ArgmaxByMax():
        return type(model).postprocess_result(model, *args)
