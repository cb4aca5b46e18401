"""The steps from pixels to scores, shared by testing, prediction, the two-step model and export."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from mmseg.models import EncoderDecoder, SegDataPreProcessor
from mmseg.structures import SegDataSample

from ..shape.patches import ceil_div
from ..utils.errors import InputError
from ..utils.precision import dtype_of, untuned_type
from .scores import MarginScores, PatchScores, Scores, Size, margin_if_two
from .tiles import Spans, blended_rows, several_windows

# Input pixels in a batch. A CPU gains nothing once the activations outgrow its cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**19, 2**23

# From the rows and columns of a window to its network input, (1, C, h, w).
WindowReader = Callable[[slice, slice], torch.Tensor]


def takes_rgb(model: Any) -> bool:
    """Whether three channels reach the network as RGB. Pipelines carry them as BGR."""
    settings = model.data_preprocessor
    return type(settings) is SegDataPreProcessor and bool(settings.channel_conversion)


def padded_size(model: Any, size: Any) -> tuple[Any, Any]:
    padding = getattr(model.data_preprocessor, 'test_cfg', None) or {}
    least, divisor = padding.get('size') or (0, 0), padding.get('size_divisor') or 1
    height, width = (
        torch.sym_max(ceil_div(side, divisor) * divisor, floor)
        for side, floor in zip(size, least, strict=True)
    )
    return height, width


def network_input(model: Any, images: torch.Tensor, size: Size | None = None) -> torch.Tensor:
    """Normalise images (N, H, W, C) in the network's channel order, and pad them to `size`.

    That is what the data preprocessor does, but in fewer passes, and in a way that can be exported.
    """
    settings = model.data_preprocessor
    if type(settings) is not SegDataPreProcessor:
        samples = [SegDataSample() for _ in images]
        batch = dict(inputs=list(images.permute(0, 3, 1, 2)), data_samples=samples)
        return settings(batch, False)['inputs']
    _, height, width, channels = images.shape
    # As whole rows, since arithmetic on an axis of three values is slow.
    rows = images.to(settings.device).flatten(2).to(torch.float32, copy=True)
    if hasattr(settings, 'mean'):
        mean, std = (
            t.flatten().expand(channels).repeat(width) for t in (settings.mean, settings.std)
        )
        rows = rows.sub_(mean).div_(std)
    inputs = rows.unflatten(2, (width, channels)).permute(0, 3, 1, 2)
    size = size or padded_size(model, (height, width))
    if isinstance(height, int) and size == (height, width):
        return inputs
    return F.pad(inputs, (0, size[1] - width, 0, size[0] - height), value=settings.pad_val)


def batch_size(model: Any, size: Size) -> int:
    is_cpu = model.data_preprocessor.device.type == 'cpu'
    return max(1, (CPU_BATCH_PIXELS if is_cpu else GPU_BATCH_PIXELS) // (size[0] * size[1]))


def windows_of(model: Any, padded: Size) -> tuple[Spans, Spans] | None:
    """None if the network sees an input of this size whole."""
    if _has_own_inference(model):
        return None
    return several_windows(padded, model.test_cfg)


def _has_own_inference(model: Any) -> bool:
    return type(model).inference is not EncoderDecoder.inference


def scores_of(model: Any, inputs: torch.Tensor, sizes: list[Size]) -> list[Scores]:
    """For a batch of network inputs. `sizes` are those of the images inside the padding."""
    windows = windows_of(model, inputs.shape[2:])
    readout = Readout(model, windows)
    if windows is None:
        return list(map(readout.scores, readout.fields(inputs), sizes))
    results = []
    for image, size in zip(inputs.split(1), sizes, strict=True):
        bands = readout.bands(lambda rows, columns, image=image: image[:, :, rows, columns])  # type: ignore[misc]
        results.append(readout.scores(torch.cat([band for _, band in bands], 1), size))
    return results


class Readout:
    """Runs a model up to the smallest output that is still linear in its logits: its field.

    That is the patches' features for a `PCADecodeHead` of many classes, the difference of the
    logits for two classes, and otherwise the logits. Windows are averaged there.
    """

    def __init__(self, model: Any, windows: tuple[Spans, Spans] | None = None) -> None:
        self.model, self.windows = model, windows
        head: Any = getattr(model, 'decode_head', None)
        is_plain = untuned_type(model) is EncoderDecoder and getattr(
            head, 'decodes_by_patch', False
        )
        self.head = head if is_plain else None
        self.cell, self.cut = 1, 0.0
        self.scores: Callable[[torch.Tensor, Size], Scores] = Scores
        if getattr(model, 'out_channels', 2) == 1:  # MMSeg compares the sigmoid with a threshold
            self.cut = math.log(model.decode_head.threshold / (1 - model.decode_head.threshold))
            self.scores = functools.partial(MarginScores, cut=self.cut)
        elif getattr(model, 'out_channels', 2) == 2:
            self.scores = MarginScores
        elif is_plain and all(spans.fits(head.basis.patch_size) for spans in windows or ()):
            self.cell = head.basis.patch_size
            self.scores = functools.partial(PatchScores, head=head)

    def fields(self, inputs: torch.Tensor) -> torch.Tensor:
        size = tuple(inputs.shape[2:])
        if self.head is None:
            meta = dict(ori_shape=size, img_shape=inputs.shape[2:], pad_shape=size)
            run = (
                self.model.inference if _has_own_inference(self.model) else self.model.encode_decode
            )
            fields = margin_if_two(run(inputs, [meta]).float())
        else:
            self.head.loaded.require_all()
            levels = self.model.extract_feat(inputs)
            if self.cell > 1:
                fields = self.head.features(levels, size).float()
            else:
                fields = self.head.shape_logits(self.head.coefficients(levels, size), size)
        if dtype_of(self.model) == torch.float16 and not fields.sum().isfinite():
            raise InputError(
                "The model's scores overflow in float16: add --cfg-options "
                'default_hooks.precision.precision=float32.'
            )
        return fields

    def bands(self, read: WindowReader) -> Iterator[tuple[int, torch.Tensor]]:
        """The field of an image that takes several windows, from the top down."""
        assert self.windows is not None
        rows, columns = self.windows
        count = batch_size(self.model, (rows.length, columns.length))

        def run(top: int, lefts: list[int]) -> Iterator[torch.Tensor]:
            down = slice(top, top + rows.length)
            for first in range(0, len(lefts), count):
                inputs = [read(down, slice(x, x + columns.length)) for x in lefts[first:][:count]]
                yield from self.fields(inputs[0] if len(inputs) == 1 else torch.cat(inputs))

        return blended_rows(run, rows, columns, self.cell)
