"""Two calls of `EncoderDecoder` that our heads answer themselves. Other heads are unaffected."""

from typing import Any

import torch
from mmseg.models import EncoderDecoder

from ..utils.precision import untuned_type

_stock_forward, _stock_predict = EncoderDecoder._forward, EncoderDecoder.predict


def _forward(self: Any, inputs: torch.Tensor, data_samples: Any = None) -> torch.Tensor:
    """In tensor mode, which FLOP counters and tracers use, MMSeg tells no head the image's size."""
    if getattr(self.decode_head, 'takes_image_size', False):
        return self.decode_head(self.extract_feat(inputs), inputs.shape[-2:])
    return _stock_forward(self, inputs, data_samples)


def predict(self: Any, inputs: torch.Tensor, data_samples: Any = None) -> Any:
    """MMSeg would hold every class's logits at the image's size. Gradients need them."""
    own = getattr(self.decode_head, 'predict_samples', None)
    if (
        own
        and untuned_type(self) is EncoderDecoder
        and not (torch.is_grad_enabled() or self.align_corners)
    ):
        return own(self, inputs, data_samples)
    return _stock_predict(self, inputs, data_samples)


EncoderDecoder._forward, EncoderDecoder.predict = _forward, predict
