"""A segmentor as an ONNX file that does what `predict` does, for images of any size."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmseg.models import EncoderDecoder
from torch import nn

from ..datasets.images import read_pixels
from ..datasets.samples import Data, Sample
from ..datasets.splits import cover_classes
from ..models import PCADecodeHead
from ..models.inference import network_input, outputs_of, takes_rgb
from ..shape.masks import resize_labels
from ..shape.patches import ceil_div
from ..utils.config_parts import type_name
from ..utils.errors import InputError
from .inputs import middle_of
from .int8_check import Example, LossOfIoU
from .onnx_backend import open_in_onnxruntime
from .onnx_file import NETWORK_INPUT, NETWORK_OUTPUT, describe
from .predictor import Predictor
from .torch_backend import TorchBackend

# (N, H, W). No side is special, so that the exporter takes nothing about the sizes for granted.
EXAMPLE_SHAPE, CHECK_SHAPES = (2, 171, 235), ((1, 128, 192), (3, 201, 97))
MAX_RELATIVE_ERROR = 1e-2
# For int8. Of a larger image, the middle serves.
CALIBRATING_IMAGES, CHECKING_IMAGES, SAMPLE_SIDE = 16, 64, 768


def write_onnx(
    predictor: Predictor, path: Path, int8: Data | Sequence[Path] = (), logits: bool = False
) -> list[str]:
    """Write the model of `predictor`, which is on the CPU. Returns notes for the user."""
    import onnx

    from .onnx_frame import add_frame
    from .onnx_int8 import quantise

    backend = predictor.backend
    notes: list[str] = []
    if not (isinstance(backend, TorchBackend) and isinstance(backend.model, EncoderDecoder)):
        raise InputError(
            f'Only a network of MMSeg can be exported, and not a {type(predictor.model).__name__}.'
        )
    spec = replace(predictor.spec, palette=predictor.palette.tolist())
    if backend.steps:
        names = ', '.join(map(type_name, spec.image_steps))
        notes.append(f'The file leaves out these steps, so apply them first: {names}.')
    backend.model.autocast_dtype = torch.float32
    _export_network(Network(backend.model).eval(), spec.coding.channels, path)
    if int8:
        calibrating, checking = _examples(predictor, int8)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            exact = path.rename(Path(folder, 'float32.onnx'))
            network = open_in_onnxruntime(exact.read_bytes())
            check = LossOfIoU(network, checking, backend.decoder, predictor.classes)
            notes.append(quantise(exact, path, [each.image for each in calibrating], check))
    exported = onnx.load(path)
    # The exporter notes the source file behind each node, with its absolute path.
    functions = (node for each in exported.functions for node in each.node)
    for part in (exported.graph, *exported.graph.node, *functions):
        part.ClearField('metadata_props')
        part.ClearField('doc_string')
    add_frame(exported, spec.coding, spec.long_side, backend.decoder, logits)
    describe(exported, spec, predictor.classes, backend.tiling, backend.decoder)
    onnx.save(exported, path)
    return notes


class Network(nn.Module):
    """RGB values (N, H, W, C), at the network's scale, to what its `Decoder` explains."""

    def __init__(self, model: EncoderDecoder) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return outputs_of(self.model, self.preprocess(images))

    def preprocess(self, images: torch.Tensor) -> torch.Tensor:
        swaps = images.shape[3] == 3 and not takes_rgb(self.model)
        return network_input(self.model, images.flip(3) if swaps else images)


@torch.no_grad()
def _export_network(network: Network, channels: int, path: Path) -> None:
    example = _noise((*EXAMPLE_SHAPE, channels))
    network(example)  # whatever a first call checks stays out of the graph
    if isinstance(head := network.model.decode_head, PCADecodeHead):
        inputs = network.preprocess(example)
        strides = head.strides(network.model.extract_feat(inputs), inputs.shape[2:])
        if strides != (head.known_strides or strides):
            raise InputError(
                f'This model was trained on crops so small that it took the strides {strides} for '
                f'{head.known_strides}, so no one file fits all image sizes: train it again.'
            )
        head.feature_stride = strides
    logging.getLogger('onnxscript').setLevel(logging.ERROR)  # it notes each node that it leaves
    try:
        torch.onnx.export(
            network,
            (example,),
            path,
            input_names=[NETWORK_INPUT],
            output_names=[NETWORK_OUTPUT],
            dynamic_shapes=[{0: 'batch', 1: 'rows', 2: 'columns'}],
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition('\n')[0]
        raise InputError(f'PyTorch cannot export this model ({cause}).') from error
    _check(network, channels, path)


def _check(network: Network, channels: int, path: Path) -> None:
    """An exporter silently fixes whatever a network computes from its input's size in Python."""
    exported = open_in_onnxruntime(path.read_bytes())
    for shape in CHECK_SHAPES:
        images = _noise((*shape, channels))
        expected = network(images).numpy()
        try:
            found = exported(images.numpy())
        except Exception:  # ONNX Runtime's errors have no common base
            found = np.zeros(0)
        limit = MAX_RELATIVE_ERROR * np.abs(expected).max()
        if found.shape != expected.shape or not np.abs(found - expected).max() <= limit:
            raise InputError(
                f'The exported model is wrong at {shape[1]}×{shape[2]} pixels: this network cannot '
                'be exported with a free image size.'
            )


def _examples(
    predictor: Predictor, source: Data | Sequence[Path]
) -> tuple[list[Example], list[Example]]:
    """Those that set the ranges, and others that check the result. No test image is among them."""

    def example(image: Sample | Path) -> Example:
        if isinstance(image, Sample):
            scaled = predictor.scaled_input(image.photo(), image.path)
            labels = middle_of(resize_labels(image.labels(), scaled.shape[:2]), SAMPLE_SIDE).copy()
        else:
            pixels = read_pixels(image, predictor.coding.pages_of(image)[0])
            scaled, labels = predictor.scaled_input(pixels, image), None
        if scaled.shape[2] == 3 and not predictor.backend.takes_rgb:
            scaled = scaled[:, :, ::-1]
        return Example(middle_of(scaled, SAMPLE_SIDE).copy(), labels)

    def spread(images: Sequence[Any], limit: int) -> list[Example]:
        if isinstance(source, Data):
            return [example(images[index]) for index in cover_classes(images, limit)]
        return list(map(example, images[:: ceil_div(len(images), limit)]))

    images, validation = (source.train, source.val) if isinstance(source, Data) else (source, [])
    others = [*validation, *images[1::2]] or images
    return spread(images[::2], CALIBRATING_IMAGES), spread(others, CHECKING_IMAGES)


def _noise(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape)).float()
