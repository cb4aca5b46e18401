"""A segmentor as an ONNX file that does what `predict` does, for images of any size."""

import importlib.util
import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from mmseg.models import EncoderDecoder
from torch import nn

from ..datasets.images import read_pixels
from ..models import PCADecodeHead
from ..models.inference import network_input, outputs_of, takes_rgb
from ..utils.atomic import atomic_path
from ..utils.config_parts import type_name
from ..utils.errors import InputError, require_new_file, writing_to
from .image_files import find_images
from .inputs import middle_of
from .onnx_backend import open_in_onnxruntime
from .onnx_file import NETWORK_INPUT, NETWORK_OUTPUT, describe
from .predictor import Predictor, open_predictor
from .torch_backend import TorchBackend

# (N, H, W). No side is special, so that the exporter takes nothing about the sizes for granted.
EXAMPLE_SHAPE, CHECK_SHAPES = (2, 171, 235), ((1, 128, 192), (3, 201, 97))
MAX_RELATIVE_ERROR = 1e-2
# For int8. Of a larger image, the middle serves.
SAMPLE_IMAGES, SAMPLE_SIDE = 32, 768

PathName = str | PathLike[str]


def export(
    model: PathName,
    out: PathName = 'model.onnx',
    *,
    checkpoint: PathName | None = None,
    int8: PathName | Sequence[PathName] | None = None,
    logits: bool = False,
    cfg_options: Mapping[str, object] | None = None,
) -> Path:
    """Write a model as an ONNX file, which `mmpca.load` and any ONNX runtime can run.

    Args:
        model: A model file, or a config.
        out: The new file, which ends in `.onnx`.
        checkpoint: The weights, if `model` is a config.
        int8: Quantise, with ranges from these training images or folders of them.
        logits: Give the file a second output, with the logits of all classes at the image's size.
        cfg_options: Changes to the model's config, by their dotted keys.

    Returns:
        The path of the file.

    Example:
        >>> mmpca.export('work_dirs/my_data/model.safetensors', 'model.onnx')
        PosixPath('model.onnx')
    """
    out = Path(out).expanduser()
    require_new_file(out, '.onnx')
    _require_packages()
    places = [int8] if isinstance(int8, str | PathLike) else int8 or []
    images = find_images(list(map(Path, places))) if places else []
    predictor = open_predictor(model, checkpoint, 'cpu', cfg_options)
    # Only a file that has passed its checks gets the name.
    with writing_to(out), atomic_path(out) as partial:
        notes = write_onnx(predictor, partial, images, logits)
    print(f'Wrote {out}. Try it with: mmpca predict {out} IMAGES', *notes, sep='\n')
    return out


def write_onnx(
    predictor: Predictor, path: Path, int8_images: Sequence[Path] = (), logits: bool = False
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
    if int8_images:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            exact = path.rename(Path(folder, 'float32.onnx'))
            agreement = quantise(exact, path, _samples(predictor, int8_images), backend.decoder)
        notes.append(f'Its int8 masks have an IoU of {agreement:.3f} with those in float32.')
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


def _samples(predictor: Predictor, paths: Sequence[Path]) -> list[np.ndarray]:
    """An evenly spread few, as the network's inputs."""
    samples = []
    for path in paths[:: len(paths) // SAMPLE_IMAGES + 1]:
        pixels = read_pixels(path, predictor.coding.pages_of(path)[0])
        image = middle_of(predictor.scaled_input(pixels, path), SAMPLE_SIDE)
        swaps = image.shape[2] == 3 and not predictor.backend.takes_rgb
        samples.append(np.ascontiguousarray(image[:, :, ::-1] if swaps else image, np.float32))
    return samples


def _require_packages() -> None:
    if torch.__version__ < '2.9':
        raise InputError(f'Exporting needs PyTorch 2.9 or later, not {torch.__version__}.')
    for name in ('onnx', 'onnxscript', 'onnxruntime'):
        if not importlib.util.find_spec(name):
            raise InputError(f'Exporting needs {name}: pip install onnx onnxscript onnxruntime')


def _noise(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape)).float()
