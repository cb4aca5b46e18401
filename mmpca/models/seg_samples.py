"""MMSeg's results for a model with our head. `seg_logits` is computed only if it is read."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample

from .inference import scores_of
from .scores import Scores


class LazyPixels(PixelData):
    """`PixelData` whose `data` comes from `compute` when it is first needed."""

    def __init__(self, compute: Callable[[], torch.Tensor] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if compute:
            self.__dict__['_compute'] = compute
            self._data_fields.add('data')

    def __getattr__(self, name: str) -> Any:
        if name != 'data' or '_compute' not in self.__dict__:
            raise AttributeError(name)
        return self.__dict__.setdefault('data', self.__dict__.pop('_compute')())

    def __reduce__(self) -> Any:
        return functools.partial(PixelData, **dict(self.items())), ()

    def to_dict(self) -> Any:
        """MMEngine calls this on every result before it passes that to the metrics."""
        return _View(self)


class _View(Mapping):
    def __init__(self, pixels: PixelData) -> None:
        self.pixels = pixels

    def __getitem__(self, key: str) -> Any:
        return dict(self.pixels.all_items())[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.pixels.all_keys())

    def __len__(self) -> int:
        return len(self.pixels.all_keys())


def predict_samples(model: Any, inputs: torch.Tensor, samples: Any) -> list[SegDataSample]:
    """What `EncoderDecoder.predict` returns."""
    samples = samples or [SegDataSample() for _ in inputs]
    height, width = inputs.shape[2:]
    paddings = [each.get('img_padding_size', each.get('padding_size', [0] * 4)) for each in samples]
    sizes: Any = [(height - int(below), width - int(right)) for _, right, _, below in paddings]
    for sample, scores in zip(samples, scores_of(model, inputs, sizes), strict=True):
        size = tuple(sample.get('ori_shape', scores.size)[:2])
        axes = [-1 if sample.flip_direction == 'horizontal' else -2] if sample.get('flip') else []
        labels = torch.from_numpy(scores.labels(size)).to(inputs.device)[None]
        sample.pred_sem_seg = PixelData(data=(labels.flip(axes) if axes else labels).long())
        sample.seg_logits = LazyPixels(functools.partial(_logits, scores, size, axes))
    return samples


def _logits(scores: Scores, size: tuple[int, ...], axes: list[int]) -> torch.Tensor:
    return scores.logits(size).flip(axes) if axes else scores.logits(size)
