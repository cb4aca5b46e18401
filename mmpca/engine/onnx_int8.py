"""Quantising an exported network, and keeping the result only if its accuracy holds."""

import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..utils.errors import InputError
from .int8_check import LossOfIoU
from .onnx_backend import RUNTIMES, Network
from .onnx_file import NETWORK_INPUT

MOST_LOST = 0.005
OPERATORS = ['Conv', 'Add', 'Relu', 'MaxPool', 'Resize', 'Concat']


def quantise(source: Path, target: Path, images: list[np.ndarray], check: LossOfIoU) -> str:
    """Write the fastest int8 copy of the bare network that passes the check. Returns a note.

    `images` are at the network's scale, and set the ranges.
    """
    basis, losses = f'by the masks of {len(check.examples)} images', []
    if check.examples[0].labels is None:
        basis = 'by an estimate, since the images came without masks'
    with tempfile.TemporaryDirectory() as folder:
        for candidate in _candidates(source, Path(folder), images):
            # The runtimes round differently, and the file may meet either.
            losses.append(max(check.of(run(candidate.read_bytes())) for run in _runtimes()))
            if losses[-1] <= MOST_LOST:
                target.write_bytes(candidate.read_bytes())
                return f'In int8 it loses at most {max(losses[-1], 0):.4f} IoU, {basis}.'
    raise InputError(
        f'In int8 this model may lose {min(losses):.4f} IoU, {basis}, and the limit is '
        f'{MOST_LOST}: give --int8 a data folder with more masks, or export it without --int8.'
    )


def _runtimes() -> list[Callable[[bytes], Network]]:
    return [run for name, run in RUNTIMES.items() if importlib.util.find_spec(name)]


def _candidates(source: Path, folder: Path, images: list[np.ndarray]) -> Iterator[Path]:
    """The fastest first. Each leaves more of the layers that suffer most in float32."""
    import onnx
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self.feeds = ({NETWORK_INPUT: image[None].astype(np.float32)} for image in images)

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
