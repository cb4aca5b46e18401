"""Telling a head the image's size in tensor mode, as MMSeg does for its loss and prediction.

FLOP counters and tracers use this mode, often on a model that has never seen a training batch.
"""

from typing import Any

import torch
from mmseg.models import EncoderDecoder

_stock_forward = EncoderDecoder._forward


def _forward(self: Any, inputs: torch.Tensor, data_samples: Any = None) -> torch.Tensor:
    if getattr(self.decode_head, 'takes_image_size', False):
        return self.decode_head(self.extract_feat(inputs), inputs.shape[-2:])
    return _stock_forward(self, inputs, data_samples)


EncoderDecoder._forward = _forward
