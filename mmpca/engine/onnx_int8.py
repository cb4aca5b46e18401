"""Quantising an exported network, and keeping the result only if it gives nearly the same masks."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..shape import iou
from ..shape.scores import Decoder, Scores
from ..utils.errors import InputError
from .onnx_backend import open_in_onnxruntime
from .onnx_file import NETWORK_INPUT

# The mean IoU between the int8 and the float32 masks that ends the search, and the least to keep.
GOOD_AGREEMENT, LEAST_AGREEMENT = 0.97, 0.9
OPERATORS = ['Conv', 'Add', 'Relu', 'MaxPool', 'Resize', 'Concat']


def quantise(source: Path, target: Path, images: list[np.ndarray], decoder: Decoder) -> float:
    """Write an int8 copy of the bare network, and return its agreement with float32.

    `images` are at the network's scale. Every other one sets the ranges, and the rest check them.
    """
    checked = images[1::2] or images
    expected, best = list(_masks(source, checked, decoder)), 0.0
    with tempfile.TemporaryDirectory() as folder:
        for candidate in _candidates(source, Path(folder), images[::2]):
            agreement = float(
                np.mean(list(map(_agreement, _masks(candidate, checked, decoder), expected)))
            )
            if agreement > best:
                best = agreement
                target.write_bytes(candidate.read_bytes())
            if best >= GOOD_AGREEMENT:
                break
    if best < LEAST_AGREEMENT:
        raise InputError(
            f"In int8 this model's masks have an IoU of only {best:.3f} with its own in float32: "
            'export it without --int8.'
        )
    return best


def _candidates(source: Path, folder: Path, images: list[np.ndarray]) -> Iterator[Path]:
    """The fastest first. Each leaves more of the layers that suffer most in float32."""
    import onnx
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.feeds = ({NETWORK_INPUT: image[None]} for image in images)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    prepared, candidate = folder / 'prepared.onnx', folder / 'candidate.onnx'
    quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
    nodes = list(onnx.load(prepared).graph.node)
    convolutions = [i for i, node in enumerate(nodes) if node.op_type == 'Conv']
    # The coefficients and their decoding stay in float32, since they place an edge to the pixel.
    last = next((i for i, node in enumerate(nodes) if 'conv_seg' in str(node.input)), len(nodes))
    # x86 CPUs without VNNI saturate on products of full 8-bit weights.
    common: Any = dict(per_channel=True, reduce_range=True)
    if any(node.op_type == 'Softmax' for node in nodes[:last]):
        # A transformer's activations have outliers, so their ranges are found as it runs.
        kept = [node.name for node in nodes[last:]]
        quantization.quantize_dynamic(
            prepared, candidate, op_types_to_quantize=['MatMul'], nodes_to_exclude=kept, **common
        )
        yield candidate
        return
    for first in (0, *(convolutions[len(convolutions) // share] for share in (12, 4, 2))):
        quantization.quantize_static(
            prepared,
            candidate,
            Images(),
            op_types_to_quantize=OPERATORS,
            nodes_to_exclude=[node.name for node in (*nodes[:first], *nodes[last:])],
            activation_type=quantization.QuantType.QUInt8,
            **common,
        )
        yield candidate


def _masks(path: Path, images: list[np.ndarray], decoder: Decoder) -> Iterator[np.ndarray]:
    network = open_in_onnxruntime(path.read_bytes())
    for image in images:
        labels = Scores(network(image[None])[0], image.shape[:2], decoder).labels(image.shape[:2])
        yield labels.view(bool) if decoder.shapes == 1 else labels


def _agreement(found: np.ndarray, expected: np.ndarray) -> float:
    """The foreground's IoU, or with many classes their IoUs pooled over the pixels."""
    if expected.dtype == bool:
        return iou(found, expected)
    same = float(np.mean(found == expected))
    return same / (2 - same)
