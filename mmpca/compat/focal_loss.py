"""On the CPU, MMSeg's `FocalLoss` makes wrong one-hot labels, but accepts ready ones."""

from typing import Any

import torch.nn.functional as F
from mmseg.models.losses import FocalLoss

_stock_forward = FocalLoss.forward


def _forward(self: Any, pred: Any, target: Any, weight: Any = None, *args: Any, **kw: Any) -> Any:
    if not pred.is_cuda and pred.shape[1] > 1 and pred.shape != target.shape:
        counted = target != kw.get('ignore_index', 255)
        target = F.one_hot(target * counted, pred.shape[1]).movedim(-1, 1)
        counted = counted.reshape(-1, 1).to(pred)
        weight = counted if weight is None else counted * weight.reshape(len(counted), -1)
    return _stock_forward(self, pred, target, weight, *args, **kw)


FocalLoss.forward = _forward
