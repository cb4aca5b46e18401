"""The config and the weights that a command is given."""

import argparse
from typing import TYPE_CHECKING, Any

from mmengine.config import Config

from ..utils.config_files import read_config
from ..utils.config_options import change_config
from ..utils.errors import InputError
from ..utils.model_format import names_model

if TYPE_CHECKING:
    from ..engine.predictor import Predictor
    from ..modelfile.sources import Checkpoint


def command_config(name: str, changes: dict[str, Any] | None = None) -> Config:
    return read_config(name, changes)


def command_model(
    words: list[str], changes: dict[str, Any] | None, then: str | None = None
) -> tuple[Config, 'Checkpoint', list[str]]:
    """Take `MODEL` or `CONFIG CHECKPOINT` from the front of `words`, and return the others too.

    `then` names the arguments that must follow.
    """
    from ..modelfile.sources import described_config, read_checkpoint

    if words[0].lower().endswith('.onnx'):
        raise InputError(
            'An ONNX file serves only `mmpca predict FILE IMAGES`, with no --cfg-options.'
        )
    count = 1 if names_model(words[0]) else 2
    if len(words) < count + bool(then):
        raise InputError(f'Give MODEL or CONFIG CHECKPOINT{f", and then {then}" if then else ""}.')
    if count == 2:
        return command_config(words[0], changes), read_checkpoint(words[1]), words[2:]
    checkpoint = read_checkpoint(words[0])
    config = described_config(checkpoint)
    change_config(config, changes or {})
    return config, checkpoint, words[1:]


def command_predictor(options: argparse.Namespace) -> tuple['Predictor', list[str]]:
    """The model at the front of `options.words`, which may be an ONNX file, and the other words."""
    first, *others = options.words
    if first.lower().endswith('.onnx') and others and not options.cfg_options:
        from ..engine.onnx_predictor import OnnxPredictor

        return OnnxPredictor(first, options.device), others
    config, checkpoint, others = command_model(options.words, options.cfg_options, 'the images')

    from ..engine.detector import predictor_for

    return predictor_for(config, checkpoint, options.device), others


def require_semantic(config: Config) -> None:
    if config.get('default_scope') == 'mmdet':
        raise InputError('This is an MMDet model, and this command takes only those of MMSeg.')


def refuse_more(words: list[str]) -> None:
    if words:
        raise InputError(f'Did not expect the argument {words[0]}: see --help.')
