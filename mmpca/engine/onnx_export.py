"""A segmentor as an ONNX file that does what `predict` does, for images of any size."""

import importlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmseg.models import EncoderDecoder
from torch import nn

from ..datasets.images import read_pixels
from ..datasets.transforms import ResizeLongSide
from ..models import PCADecodeHead
from ..models.inference import Readout, network_input, takes_rgb
from ..models.scores import margin_if_two
from ..utils.errors import InputError
from .inputs import middle_of
from .onnx_frame import CORE_INPUT, CORE_OUTPUT, add_frame
from .onnx_int8 import quantise
from .onnx_predictor import FORMAT_VERSION, METADATA_KEY, open_session
from .predictor import Predictor

# (N, H, W). No side is special, so that the exporter takes nothing about the sizes for granted.
EXAMPLE_SHAPE, CHECK_SHAPES = (2, 171, 235), ((1, 128, 192), (3, 201, 97))
MAX_RELATIVE_ERROR = 1e-2
# For int8. Of a larger image, the middle serves.
SAMPLE_IMAGES, SAMPLE_SIDE = 32, 768


class Core(nn.Module):
    """RGB values (N, H, W, C) at the network's scale to logits, or for two classes their margin."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        inputs, head = self.preprocess(images), self.model.decode_head
        size = inputs.shape[2:]
        if getattr(head, 'decodes_by_patch', False):
            scores = head.shape_logits(
                head.coefficients(self.model.extract_feat(inputs), size), size
            )
        else:
            scores = margin_if_two(self.model(inputs, mode='tensor'))
        if not isinstance(head, PCADecodeHead):
            scores = F.interpolate(scores, size, mode='bilinear', align_corners=head.align_corners)
        return scores.narrow(2, 0, images.shape[1]).narrow(3, 0, images.shape[2])

    def preprocess(self, images: torch.Tensor) -> torch.Tensor:
        swaps = images.shape[3] == 3 and not takes_rgb(self.model)
        return network_input(self.model, images.flip(3) if swaps else images)


def export_onnx(
    predictor: Predictor, path: Path, int8_images: list[Path] | None = None
) -> list[str]:
    """Write the model of `predictor`, which is on the CPU. Returns notes for the user."""
    _require_packages()
    import onnx

    model, notes = predictor.model, []
    if not isinstance(model, EncoderDecoder):
        raise InputError(f'Only a network can be exported, and not a {type(model).__name__}.')
    model.autocast_dtype = torch.float32
    long_side = None
    if [type(step) for step in predictor.steps] == [ResizeLongSide]:
        long_side = predictor.steps[0].size
    elif predictor.steps:
        names = ', '.join(type(step).__name__ for step in predictor.steps)
        notes.append(f'The file leaves out these steps, so apply them first: {names}.')
    is_sliding = (model.test_cfg or {}).get('mode') == 'slide'
    if is_sliding and long_side:
        notes.append('The file sees each scaled image whole, and not in sliding windows.')
    cut = Readout(model).cut
    _export_core(Core(model).eval(), predictor.coding.channels, path)
    if int8_images:
        exact = path.rename(path.with_name('float32.onnx'))
        agreement = quantise(exact, path, _samples(predictor, int8_images), cut)
        notes.append(f'Its int8 masks have an IoU of {agreement:.3f} with those in float32.')
    exported = onnx.load(path)
    _drop_stack_traces(exported)
    add_frame(exported, predictor.coding, long_side, len(predictor.classes), cut)
    meta = dict(
        format_version=FORMAT_VERSION,
        classes=predictor.classes,
        palette=predictor.palette.tolist(),
        photo_coding=predictor.coding.as_dict(),
        long_side=long_side,
        skipped_steps=[] if long_side else [type(step).__name__ for step in predictor.steps],
        size_divisor=(model.data_preprocessor.test_cfg or {}).get('size_divisor') or 1,
        test_cfg=dict(model.test_cfg) if is_sliding else None,
        cut=cut,
    )
    onnx.helper.set_model_props(exported, {METADATA_KEY: json.dumps(meta)})
    onnx.save(exported, path)
    return notes


@torch.no_grad()
def _export_core(core: Core, channels: int, path: Path) -> None:
    example = _noise((*EXAMPLE_SHAPE, channels))
    core(example)  # whatever a first call logs or checks stays out of the graph
    if isinstance(head := core.model.decode_head, PCADecodeHead):
        inputs = core.preprocess(example)
        head.feature_stride = head.strides(core.model.extract_feat(inputs), inputs.shape[2:])
    try:
        torch.onnx.export(
            core,
            (example,),
            path,
            input_names=[CORE_INPUT],
            output_names=[CORE_OUTPUT],
            dynamic_shapes=[{0: 'batch', 1: 'rows', 2: 'columns'}],
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition('\n')[0]
        raise InputError(f'PyTorch cannot export this model ({cause}).') from error
    _check(core, channels, path)


def _check(core: Core, channels: int, path: Path) -> None:
    """An exporter silently fixes whatever a network computes from its input's size in Python."""
    session = open_session(path)
    for shape in CHECK_SHAPES:
        images = _noise((*shape, channels))
        expected = core(images).numpy()
        try:
            [found] = session.run(None, {CORE_INPUT: images.numpy()})
        except Exception:  # ONNX Runtime's errors have no common base
            found = np.zeros(0)
        limit = MAX_RELATIVE_ERROR * np.abs(expected).max()
        if found.shape != expected.shape or not np.abs(found - expected).max() <= limit:
            raise InputError(
                f'The exported model is wrong at {shape[1]}×{shape[2]} pixels: this network cannot '
                'be exported with a free image size.'
            )


def _samples(predictor: Predictor, paths: list[Path]) -> list[np.ndarray]:
    """An evenly spread few, as the core's inputs."""
    samples = []
    for path in paths[:: len(paths) // SAMPLE_IMAGES + 1]:
        image = middle_of(predictor.scaled_input(read_pixels(path, 0), path), SAMPLE_SIDE)
        swaps = image.shape[2] == 3 and not takes_rgb(predictor.model)
        samples.append(np.ascontiguousarray(image[:, :, ::-1] if swaps else image, np.float32))
    return samples


def _drop_stack_traces(model: Any) -> None:
    """The exporter notes the source file behind each node, with its absolute path."""
    for node in (*model.graph.node, *(node for each in model.functions for node in each.node)):
        node.ClearField('metadata_props')
        node.ClearField('doc_string')
    model.graph.ClearField('metadata_props')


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
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape)).float()
