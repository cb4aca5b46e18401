"""`mmpca.export`."""

import importlib.util
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import torch

from ..datasets.samples import Data
from ..engine.export import write_onnx
from ..engine.image_files import find_images
from ..engine.predictor import open_predictor
from ..utils.atomic import atomic_path
from ..utils.errors import InputError, require_new_file, writing_to
from .arguments import StrPath
from .model_data import data_as_trained


def export(
    model: StrPath,
    out: StrPath = 'model.onnx',
    *,
    checkpoint: StrPath | None = None,
    int8: StrPath | Sequence[StrPath] | None = None,
    logits: bool = False,
    cfg_options: Mapping[str, object] | None = None,
) -> Path:
    """Write a model as an ONNX file, which `mmpca.load` and any ONNX runtime can run.

    Args:
        model: A model file, or a config.
        out: The new file, which ends in `.onnx`.
        checkpoint: The weights, if `model` is a config.
        int8: Quantise. It is the training data's folder, or else some images or folders of them.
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
    examples = _examples(model, checkpoint, [Path(each).expanduser() for each in places])
    predictor = open_predictor(model, checkpoint, 'cpu', cfg_options)
    # Only a file that has passed its checks gets the name.
    with writing_to(out), atomic_path(out) as partial:
        notes = write_onnx(predictor, partial, examples, logits)
    print(f'Wrote {out}. Try it with: mmpca predict {out} IMAGES', *notes, sep='\n')
    return out


def _examples(model: StrPath, checkpoint: StrPath | None, places: list[Path]) -> Data | list[Path]:
    """A data set if that is what was given, and otherwise images."""
    if len(places) == 1 and places[0].is_dir():
        with suppress(InputError):
            if (data := data_as_trained(model, checkpoint, places[0], {})).train:
                return data
    return find_images(places)


def _require_packages() -> None:
    if torch.__version__ < '2.9':
        raise InputError(f'Exporting needs PyTorch 2.9 or later, not {torch.__version__}.')
    for name in ('onnx', 'onnxscript', 'onnxruntime'):
        if not importlib.util.find_spec(name):
            raise InputError(f'Exporting needs {name}: pip install onnx onnxscript onnxruntime')
