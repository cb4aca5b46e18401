"""A segmentor as an ONNX file that takes raw pixels of any size."""

import importlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from ..datasets.photo_coding import PhotoCoding
from ..errors import InputError
from ..models import PCADecodeHead
from ..models.inference import network_input, to_labels
from .folding import fold_batch_norm
from .predictor import Predictor

INPUT, OUTPUTS = 'images', ('labels', 'logits')
# (N, H, W). No side is special, so that the exporter takes nothing about the sizes for granted.
EXAMPLE_SHAPE, CHECK_SHAPES = (2, 171, 235), ((1, 128, 192), (3, 201, 97))
MAX_RELATIVE_ERROR = 1e-2
CALIBRATION_PHOTOS = 32


class RawPixelModel(nn.Module):
    """RGB bytes (N, H, W, 3) to labels (N, H, W) and logits (N, K, H, W)."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        height, width = images.shape[1:3]
        inputs, head = self.preprocess(images), self.model.decode_head
        logits = self.model(inputs, mode='tensor')
        if not isinstance(head, PCADecodeHead):
            logits = F.interpolate(
                logits, inputs.shape[2:], mode='bilinear', align_corners=head.align_corners
            )
        logits = logits.narrow(2, 0, height).narrow(3, 0, width)
        return to_labels(self.model, logits), logits

    def preprocess(self, images: torch.Tensor) -> torch.Tensor:
        return network_input(self.model, images.permute(0, 3, 1, 2).flip(1))


def export_onnx(model: Any, path: Path) -> None:
    """Write `model`, which is on the CPU and is changed, and check the file at other sizes."""
    _require_packages()
    if (
        coding := PhotoCoding(**model.dataset_meta.get('photo_coding', {}))
    ).low or coding.bands != 3:
        raise InputError('Only a model for 8-bit grey or colour images can be exported.')
    fold_batch_norm(model)
    wrapped, example = RawPixelModel(model).eval(), _noise(EXAMPLE_SHAPE)
    with torch.no_grad():
        wrapped(example)  # whatever a first call logs or checks stays out of the graph
        if isinstance(head := model.decode_head, PCADecodeHead):
            inputs = wrapped.preprocess(example)
            head.feature_stride = head.strides(model.extract_feat(inputs), inputs.shape[2:])
        try:
            torch.onnx.export(
                wrapped,
                (example,),
                path,
                input_names=[INPUT],
                output_names=list(OUTPUTS),
                dynamic_shapes=[{0: 'batch', 1: 'height', 2: 'width'}],
                dynamo=True,
                external_data=False,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition('\n')[0]
            raise InputError(f'PyTorch cannot export this model ({cause}).') from error
        _drop_stack_traces(path)
        _check(wrapped, path)


def _drop_stack_traces(path: Path) -> None:
    """The exporter notes the source file behind each node, with its absolute path."""
    import onnx

    model = onnx.load(path)
    for node in (*model.graph.node, *(node for each in model.functions for node in each.node)):
        node.ClearField('metadata_props')
        node.ClearField('doc_string')
    model.graph.ClearField('metadata_props')
    onnx.save(model, path)


def calibration_photos(predictor: Predictor, paths: list[Path]) -> Iterator[np.ndarray]:
    """An evenly spread few, as RGB at the size that the network sees."""
    for path in paths[:: len(paths) // CALIBRATION_PHOTOS + 1]:
        yield predictor.prepare(path)['inputs'].flip(0).permute(1, 2, 0).numpy()


def quantise(source: Path, target: Path, photos: Iterable[np.ndarray]) -> None:
    """Write an int8 copy, with ranges from RGB `photos` at the size that the model will see."""
    import onnx
    from onnxruntime import quantization

    feeds = ({INPUT: photo[None]} for photo in photos)

    class Photos(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    # The coefficients and their decoding stay in float32, since they place an edge to the pixel.
    nodes = onnx.load(source).graph.node
    last = next((i for i, node in enumerate(nodes) if 'conv_seg' in str(node.input)), len(nodes))
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, 'prepared.onnx')
        quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            target,
            Photos(),
            op_types_to_quantize=['Conv', 'Add', 'Relu', 'MaxPool', 'MatMul', 'Gemm'],
            nodes_to_exclude=[node.name for node in nodes[last:]],
            per_channel=True,
            # x86 CPUs without VNNI saturate on products of full 8-bit weights.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )


def open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle threads that spin would slow whatever runs next.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    return onnxruntime.InferenceSession(path, options, providers=['CPUExecutionProvider'])


def _require_packages() -> None:
    if torch.__version__ < '2.9':
        raise InputError(f'Exporting needs PyTorch 2.9 or later, not {torch.__version__}.')
    for name in ('onnx', 'onnxscript', 'onnxruntime'):
        try:
            importlib.import_module(name)
        except ModuleNotFoundError:
            raise InputError(
                f'Exporting needs {name}: pip install onnx onnxscript onnxruntime'
            ) from None


def _noise(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))


def _check(model: nn.Module, path: Path) -> None:
    """An exporter silently fixes whatever a network computes from its input's size in Python."""
    session = open_session(path)
    for shape in CHECK_SHAPES:
        images = _noise(shape)
        expected = model(images)[1].numpy()
        try:
            [found] = session.run(['logits'], {INPUT: images.numpy()})
        except Exception:  # ONNX Runtime's errors have no common base
            found = np.zeros(0)
        limit = MAX_RELATIVE_ERROR * np.abs(expected).max()
        if found.shape != expected.shape or not np.abs(found - expected).max() <= limit:
            raise InputError(
                f'The exported model is wrong at {shape[1]}×{shape[2]} pixels: this network cannot '
                'be exported with a free image size.'
            )
