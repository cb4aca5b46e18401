"""The config and the weights that a command is given."""

from typing import TYPE_CHECKING, Any

from mmengine.config import Config

from ..config_files import read_config
from ..config_options import change_config
from ..errors import InputError
from ..model_format import names_model
from ..stack.without_mmdet import import_mmseg_alone

if TYPE_CHECKING:
    from ..engine.sources import Checkpoint


def command_config(name: str, changes: dict[str, Any] | None = None) -> Config:
    """Call it before importing anything that loads MMSeg's models."""
    config = read_config(name, changes)
    _load_libraries(config.to_dict())
    return config


def command_model(
    words: list[str], changes: dict[str, Any] | None, then: str | None = None
) -> tuple[Config, 'Checkpoint', list[str]]:
    """Take `MODEL` or `CONFIG CHECKPOINT` from the front of `words`, and return the others too.

    `then` names the arguments that must follow.
    """
    from ..engine.sources import described_config, described_parts, read_checkpoint

    count = 1 if names_model(words[0]) else 2
    if len(words) < count + bool(then):
        raise InputError(f'Give MODEL or CONFIG CHECKPOINT{f", and then {then}" if then else ""}.')
    if count == 2:
        return command_config(words[0], changes), read_checkpoint(words[1]), words[2:]
    checkpoint = read_checkpoint(words[0])
    _load_libraries(described_parts(checkpoint))
    config = described_config(checkpoint)
    change_config(config, changes or {})
    return config, checkpoint, words[1:]


def require_semantic(config: Config) -> None:
    if config.get('default_scope') == 'mmdet':
        raise InputError('This is an MMDet model, and this command takes only those of MMSeg.')


def refuse_more(words: list[str]) -> None:
    if words:
        raise InputError(f'Did not expect the argument {words[0]}: see --help.')


def _load_libraries(settings: dict[str, Any]) -> None:
    if 'mmdet' not in str(settings):
        import_mmseg_alone()
