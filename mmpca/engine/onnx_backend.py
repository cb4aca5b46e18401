"""Running a file from `mmpca export`, with neither PyTorch nor OpenMMLab."""

import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..modelfile.spec import damaged_if_wrong
from ..shape.labels import Size
from ..shape.scores import Scores
from ..utils.errors import InputError
from .onnx_file import INSTALL_ADVICE, bare_network, read_description, read_onnx

if TYPE_CHECKING:
    import openvino

# Unless told so before they are imported, both runtimes report their use to their makers.
os.environ.setdefault('OPENVINO_TELEMETRY_OPTOUT', '1')
os.environ.setdefault('ORT_DISABLE_TELEMETRY', '1')

Runtime = Literal['openvino', 'onnxruntime']
# From a batch of images to the network's output.
Network = Callable[[np.ndarray], np.ndarray]


class OnnxBackend:
    takes_rgb, steps, sizes_itself = True, None, False

    def __init__(
        self, path: str | PathLike[str], device: str | None = None, runtime: Runtime | None = None
    ) -> None:
        self.path, device = Path(path).expanduser(), device or 'cpu'
        self.runtime = _choose_runtime(runtime, device)
        model = read_onnx(self.path)
        self.spec, self.tiling, self.decoder = read_description(model, self.path)
        self.classes = self.spec.classes
        with damaged_if_wrong(self.path):
            network = bare_network(model, self.spec.coding.channels)
        try:
            self.network = RUNTIMES[self.runtime](
                network, device, self.spec.precision.get('precision', 'float32') == 'float32'
            )
        except InputError:
            raise
        except Exception as error:  # the runtimes' errors have no common base
            raise InputError(
                f'{self.runtime} cannot run {path}: export it again, or choose another --runtime.'
            ) from error

    def batch_size(self, size: Size) -> int:
        return 1

    def run(self, images: Sequence[np.ndarray], size: Size) -> list[Scores]:
        """The network pads its input itself."""
        [image] = images
        [output] = self.network(image[None].astype(np.float32))
        if len(output) != self.decoder.channels:
            with damaged_if_wrong(self.path):
                raise ValueError(f'its network does not predict {len(self.classes)} classes')
        return [Scores(output, image.shape[:2], self.decoder)]


def open_in_openvino(model: bytes, device: str = 'cpu', exact: bool = True) -> Network:
    """Unless it is to be `exact`, it computes in 16 bits on a CPU that has them."""
    if device != 'cpu':
        raise InputError(f'OpenVINO is used on the CPU, not on {device!r}: choose onnxruntime.')
    core = _openvino_core()
    options: dict[str, object] = {'INFERENCE_NUM_THREADS': _threads(), 'ENABLE_CPU_PINNING': False}
    if exact:
        options['INFERENCE_PRECISION_HINT'] = 'f32'
    request = core.compile_model(core.read_model(model), 'CPU', options).create_infer_request()
    in_use = threading.Lock()

    def run(images: np.ndarray) -> np.ndarray:
        with in_use:
            return request.infer([images], share_inputs=True)[0]

    return run


@cache
def _openvino_core() -> 'openvino.Core':
    """Each core swaps the signal stack. If two are freed out of order, the next signal crashes."""
    import openvino

    return openvino.Core()


def open_in_onnxruntime(model: bytes, device: str = 'cpu', exact: bool = True) -> Network:
    """It is always `exact`: it computes in the types that the file has."""
    import onnxruntime

    kind, _, number = device.partition(':')
    provider = f'{kind.upper()}ExecutionProvider'
    if provider not in onnxruntime.get_available_providers():
        raise InputError(f'This ONNX Runtime cannot use the device {device!r}: try cpu.')
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _threads()
    # Idle threads that spin would slow whatever runs next.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    providers = [(provider, {'device_id': number} if number else {})]
    session = onnxruntime.InferenceSession(model, options, providers=providers)
    name = session.get_inputs()[0].name
    return lambda images: session.run(None, {name: images})[0]


# The faster one on a CPU comes first.
RUNTIMES = {'openvino': open_in_openvino, 'onnxruntime': open_in_onnxruntime}


def _choose_runtime(name: str | None, device: str) -> str:
    if name not in (None, *RUNTIMES):
        raise InputError(f'The runtime is {" or ".join(RUNTIMES)}, not {name!r}.')
    candidates = [name] if name else [*RUNTIMES] if device == 'cpu' else ['onnxruntime']
    for each in candidates:
        if importlib.util.find_spec(each):
            return each
    advice = INSTALL_ADVICE if len(candidates) > 1 else f'pip install {candidates[0]}'
    raise InputError(f'An ONNX file needs a runtime: {advice}')


def _threads() -> int:
    """As many as PyTorch would use. 0 leaves it to the runtime."""
    if torch := sys.modules.get('torch'):
        return torch.get_num_threads()
    given = os.environ.get('OMP_NUM_THREADS', '')
    return int(given) if given.isdecimal() else 0
