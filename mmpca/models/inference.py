"""Running a segmentor, ours or any other: from pixels to its smallest output, and to `Scores`."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from mmengine.model import BaseModel
from mmseg.models import EncoderDecoder, SegDataPreProcessor
from mmseg.structures import SegDataSample

from ..shape.labels import Size
from ..shape.patches import ceil_div
from ..shape.scores import Decoder, Scores, joined
from ..shape.tiles import Tiling, blend_tiles
from ..utils.errors import InputError
from ..utils.precision import dtype_of

# Input pixels in a batch. A CPU gains nothing once the activations outgrow its cache.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS = 2**19, 2**23


class PatchHead(Protocol):
    """A head that can leave its decoding to `Scores`."""

    def patch_outputs(self, inputs: tuple[torch.Tensor, ...], size: Size) -> torch.Tensor: ...

    def decoder(self) -> Decoder: ...


def takes_rgb(model: BaseModel) -> bool:
    """Whether three channels reach the network as RGB. Pipelines carry them as BGR."""
    settings = model.data_preprocessor
    return type(settings) is SegDataPreProcessor and bool(settings.channel_conversion)


def network_input(model: BaseModel, images: torch.Tensor, size: Size | None = None) -> torch.Tensor:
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
    # An exporter's symbols pass through `sym_max`, where `Tiling.padded` would fix them.
    tiling = tiling_of(model)
    new_height, new_width = size or (
        torch.sym_max(ceil_div(side, tiling.divisor) * tiling.divisor, least)
        for side, least in zip((height, width), tiling.least, strict=True)
    )
    if isinstance(height, int) and (new_height, new_width) == (height, width):
        return inputs
    padding: Any = 0, new_width - width, 0, new_height - height
    return F.pad(inputs, padding, value=settings.pad_val)


def tiling_of(model: BaseModel) -> Tiling:
    test_cfg = None if _has_own_inference(model) else model.test_cfg
    return Tiling.of(test_cfg, getattr(model.data_preprocessor, 'test_cfg', None))


def batch_size(model: BaseModel, size: Size) -> int:
    is_cpu = model.data_preprocessor.device.type == 'cpu'
    return max(1, (CPU_BATCH_PIXELS if is_cpu else GPU_BATCH_PIXELS) // (size[0] * size[1]))


def decoder_of(model: BaseModel) -> Decoder:
    """For what `outputs_of` gives."""
    if head := _patch_head(model):
        return head.decoder()
    count = getattr(model, 'out_channels', 2)
    return Decoder(count if count > 2 else 1)


def outputs_of(model: BaseModel, inputs: torch.Tensor) -> torch.Tensor:
    """The smallest output (N, C, h, w) that is still linear in the logits, so that tiles blend."""
    size = inputs.shape[2:]
    if head := _patch_head(model):
        return head.patch_outputs(model.extract_feat(inputs), (size[0], size[1])).float()
    run = model.inference if _has_own_inference(model) else model.encode_decode
    logits = run(
        inputs, [dict(ori_shape=tuple(size), img_shape=size, pad_shape=tuple(size))]
    ).float()
    if logits.shape[1] == 1:  # MMSeg compares the sigmoid with a threshold
        return logits - math.log(model.decode_head.threshold / (1 - model.decode_head.threshold))
    return logits[:, 1:] - logits[:, :1] if logits.shape[1] == 2 else logits


def whole_scores(
    model: BaseModel, inputs: torch.Tensor, sizes: list[Size], decoder: Decoder
) -> list[Scores]:
    """For network inputs, each seen whole. `sizes` are those of the images inside the padding."""
    outputs = outputs_of(model, inputs)
    if dtype_of(model) == torch.float16 and not outputs.sum().isfinite():
        raise InputError(
            "The model's scores overflow in float16: add --cfg-options "
            'default_hooks.precision.precision=float32.'
        )
    pairs = zip(outputs.detach().cpu().numpy(), sizes, strict=True)
    return [Scores(output, size, decoder) for output, size in pairs]


def scores_of(model: BaseModel, inputs: torch.Tensor, sizes: list[Size]) -> list[Scores]:
    """As `whole_scores`, but in tiles if the model's `test_cfg` asks for them."""
    decoder, spans = decoder_of(model), tiling_of(model).spans((inputs.shape[2], inputs.shape[3]))
    if spans is None:
        return whole_scores(model, inputs, sizes, decoder)
    tile = spans[0].length, spans[1].length
    count = batch_size(model, tile)

    def tiled(image: torch.Tensor, size: Size) -> Scores:
        def run(rows: slice, columns: list[slice]) -> Iterator[Scores]:
            for first in range(0, len(columns), count):
                batch = torch.cat([image[:, :, rows, each] for each in columns[first:][:count]])
                yield from whole_scores(model, batch, [tile] * len(batch), decoder)

        return joined(blend_tiles(run, *spans, size))

    return list(map(tiled, inputs.split(1), sizes))


def _patch_head(model: BaseModel) -> PatchHead | None:
    if _has_own_inference(model) or type(model).encode_decode is not EncoderDecoder.encode_decode:
        return None
    return model.decode_head if getattr(model.decode_head, 'has_patch_outputs', False) else None


def _has_own_inference(model: BaseModel) -> bool:
    return type(model).inference is not EncoderDecoder.inference
