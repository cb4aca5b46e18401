"""The segmentor that predicts as `Predictor` does, for validation, testing and `mmseg.apis`."""

import functools
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from mmengine.structures import PixelData
from mmseg.models import EncoderDecoder
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import OptSampleList, SampleList

from ..shape.labels import Size
from ..shape.scores import Scores
from .backbones import declared_strides
from .inference import scores_of
from .timm_backbone import TimmBackbone


@MODELS.register_module()
class PCASegmentor(EncoderDecoder):
    """An `EncoderDecoder`, with the same options and for any head, that predicts with less.

    It never holds the logits of all classes at the image's size: a result's `seg_logits` are
    computed only if they are read. With `blend=True` in `test_cfg`, its tiles are cross-faded.
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        self.connect_parts()

    def connect_parts(self) -> None:
        """The end of building, also for an `EncoderDecoder` that has just become this class."""
        for part in self.backbone.modules():
            if isinstance(part, TimmBackbone) and hasattr(self.data_preprocessor, 'mean'):
                part.expect_normalisation(self.data_preprocessor.mean, self.data_preprocessor.std)
        if self._has_our_head and not self.with_neck:
            self.decode_head.expect_strides(declared_strides(self.backbone))

    def predict(self, inputs: torch.Tensor, data_samples: OptSampleList = None) -> SampleList:
        # Gradients need the logits, and for one channel MMSeg's tools expect its sigmoid.
        if torch.is_grad_enabled() or self.out_channels == 1:
            return super().predict(inputs, data_samples)
        samples = data_samples or [SegDataSample() for _ in inputs]
        sizes = [_size_inside_padding(sample, inputs) for sample in samples]
        for sample, scores in zip(samples, scores_of(self, inputs, sizes), strict=True):
            self._add_results(sample, scores)
            if self._has_our_head:
                self.decode_head.add_results(sample, scores)
        return samples

    @property
    def _has_our_head(self) -> bool:
        return hasattr(self.decode_head, 'segmentor_class')

    def _add_results(self, sample: SegDataSample, scores: Scores) -> None:
        """Give `sample` its labels, logits and `confidence`, at the original image's size."""
        size, device = (
            tuple(sample.get('ori_shape', scores.size)[:2]),
            self.data_preprocessor.device,
        )
        axes = [-1 if sample.flip_direction == 'horizontal' else -2] if sample.get('flip') else []

        def result(of_size: Callable[[Size], np.ndarray]) -> torch.Tensor:
            values = torch.from_numpy(of_size(size)).to(device).reshape(-1, *size)
            return values.flip(axes) if axes else values

        labels = result(scores.labels).long()
        order: slice | list[int] = slice(None)
        # A mirror turns a left class into a right one.
        if axes == [-1] and (mirrored := (self.test_cfg or {}).get('mirror_labels')):
            labels, order = labels.new_tensor(mirrored)[labels], list(mirrored)
        sample.pred_sem_seg = PixelData(data=labels)
        sample.seg_logits = LazyPixels(lambda: result(scores.logits)[order])
        sample.confidence = LazyPixels(functools.partial(result, scores.confidence))

    def _forward(self, inputs: torch.Tensor, data_samples: OptSampleList = None) -> torch.Tensor:
        """In tensor mode, which FLOP counters and tracers use, MMSeg tells no head the size."""
        if self._has_our_head:
            return self.decode_head(self.extract_feat(inputs), inputs.shape[-2:])
        return super()._forward(inputs, data_samples)


def _size_inside_padding(sample: SegDataSample, inputs: torch.Tensor) -> Size:
    _, right, _, below = sample.get('img_padding_size', sample.get('padding_size', [0] * 4))
    return inputs.shape[2] - int(below), inputs.shape[3] - int(right)


class LazyPixels(PixelData):
    """`PixelData` whose `data` comes from `compute` when it is first needed."""

    def __init__(self, compute: Callable[[], torch.Tensor] | None = None, **kwargs: object) -> None:
        super().__init__(**kwargs)
        if compute:
            self.__dict__['_compute'] = compute
            self.__dict__['_data_fields'].add('data')

    def __getattr__(self, name: str) -> torch.Tensor:
        if name != 'data' or '_compute' not in self.__dict__:
            raise AttributeError(name)
        return self.__dict__.setdefault('data', self.__dict__.pop('_compute')())

    def __reduce__(self) -> tuple[Callable[[], PixelData], tuple[()]]:
        return functools.partial(PixelData, **dict(PixelData.items(self))), ()

    def to_dict(self) -> Mapping[str, object]:  # type: ignore[override]
        """MMEngine calls this on every result before it passes that to the metrics."""
        return _View(self)


class _View(Mapping):
    def __init__(self, pixels: PixelData) -> None:
        self.pixels = pixels

    def __getitem__(self, key: str) -> object:
        return dict(self.pixels.all_items())[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.pixels.all_keys())

    def __len__(self) -> int:
        return len(self.pixels.all_keys())
