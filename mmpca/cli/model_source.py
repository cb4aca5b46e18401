"""The model that a command is given: `MODEL`, or `CONFIG CHECKPOINT`."""

import argparse
from typing import TYPE_CHECKING

from ..utils.config_parts import is_for_mmdet
from ..utils.errors import InputError
from ..utils.model_format import is_exported, names_model

if TYPE_CHECKING:
    from mmengine.config import Config

    from ..engine.predictor import Predictor
    from ..modelfile.checkpoint import Checkpoint


def split_model(words: list[str], then: str | None = None) -> tuple[str, str | None, list[str]]:
    """The model or config, any checkpoint, and the other words. `then` names those, if needed."""
    count = 1 if names_model(words[0]) or is_exported(words[0]) else 2
    if len(words) < count + bool(then):
        raise InputError(f'Give MODEL or CONFIG CHECKPOINT{f", and then {then}" if then else ""}.')
    return words[0], words[1] if count == 2 else None, words[count:]


def command_model(
    words: list[str], changes: dict[str, object] | None, then: str | None = None
) -> tuple['Config', 'Checkpoint', list[str]]:
    """The config and the weights at the front of `words`, and the other words."""
    model, checkpoint, others = split_model(words, then)

    from ..modelfile.checkpoint import read_model

    return *read_model(model, checkpoint, changes or {}), others


def add_scale(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--scale',
        type=scene_photo_or_number,
        help='for images far larger than the training images: `scene` keeps their zoom, `photo` '
        'shrinks to their size, and a number resizes by that factor',
    )


def add_runtime(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--runtime',
        choices=('openvino', 'onnxruntime'),
        help='for an ONNX file (default: the first of these that is installed)',
    )


def scene_photo_or_number(text: str) -> str | float:
    return text if text in ('scene', 'photo') else float(text)


def command_predictor(options: argparse.Namespace) -> tuple['Predictor', list[str]]:
    """The model at the front of `options.words`, which may be an ONNX file, and the other words."""
    model, checkpoint, others = split_model(options.words, 'the images')

    from ..engine.predictor import open_predictor

    runtime = getattr(options, 'runtime', None)
    predictor = open_predictor(model, checkpoint, options.device, options.cfg_options, runtime)
    predictor.scale = getattr(options, 'scale', None)
    return predictor, others


def require_semantic(config: 'Config') -> None:
    if is_for_mmdet(config):
        raise InputError('This is an MMDet model, and this command takes only those of MMSeg.')


def refuse_more(words: list[str]) -> None:
    if words:
        raise InputError(f'Did not expect the argument {words[0]}: see --help.')
