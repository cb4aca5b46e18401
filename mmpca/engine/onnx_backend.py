"""Running a file from `mmpca export`, with neither PyTorch nor OpenMMLab."""

import os
import sys
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from ..modelfile.spec import damaged_if_wrong
from ..shape.labels import Size
from ..shape.scores import Scores
from ..utils.errors import InputError

# From a batch of images to the network's output.
Network = Callable[[np.ndarray], np.ndarray]


class OnnxBackend:
    takes_rgb, steps, sizes_itself = True, None, False

    def __init__(self, path: str | PathLike[str], device: str | None = None) -> None:
        try:
            import onnx
        except ModuleNotFoundError:
            raise InputError('An ONNX file needs a runtime: pip install onnx onnxruntime') from None
        from .onnx_file import bare_network, read_description

        self.path = path
        try:
            model = onnx.load_from_string(Path(path).expanduser().read_bytes())
        except Exception as error:  # protobuf has errors of its own
            reason = getattr(error, 'strerror', None) or 'it is damaged, or no ONNX model'
            raise InputError(f'Cannot read {path} ({reason}): export it again.') from error
        self.spec, self.tiling, self.decoder = read_description(model, path)
        self.classes = self.spec.classes
        with damaged_if_wrong(path):
            network = bare_network(model, self.spec.coding.channels)
        self.network = open_in_onnxruntime(network, device or 'cpu', path)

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


def open_in_onnxruntime(model: bytes, device: str = 'cpu', source: object = 'the file') -> Network:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise InputError('An ONNX file needs a runtime: pip install onnx onnxruntime') from None
    kind, _, number = device.partition(':')
    provider = f'{kind.upper()}ExecutionProvider'
    if provider not in onnxruntime.get_available_providers():
        raise InputError(f'This ONNX Runtime cannot use the device {device!r}: try cpu.')
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _threads()
    # Idle threads that spin would slow whatever runs next.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    providers = [(provider, {'device_id': number} if number else {})]
    try:
        session = onnxruntime.InferenceSession(model, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise InputError(f'ONNX Runtime cannot run {source}: export it again.') from error
    name = session.get_inputs()[0].name
    return lambda images: session.run(None, {name: images})[0]


def _threads() -> int:
    """As many as PyTorch would use. 0 leaves it to the runtime."""
    if torch := sys.modules.get('torch'):
        return torch.get_num_threads()
    given = os.environ.get('OMP_NUM_THREADS', '')
    return int(given) if given.isdecimal() else 0
