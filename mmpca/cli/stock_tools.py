"""Running the scripts that ship inside MMSeg and MMDet."""

import importlib
import logging
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from mmengine.config import Config
from mmengine.registry import RUNNERS

from ..utils.config_files import config_scope, find_config, is_for_mmdet, read_config, users_keys
from ..utils.config_options import change_config, dotted_keys
from ..utils.errors import InputError
from .model_source import command_config
from .options import command_parser
from .stock_flags import settle_flags

FOLDER_FLAGS = ('--work-dir', '--out', '--show-dir')


def run_stock_tool(name: str, arguments: list[str], config: Config | None = None) -> None:
    """Run `tools/<name>.py` of the config's library.

    Args:
        name: `train` or `test`.
        arguments: The script's own. Its config argument may be the name of a packaged config.
        config: Stands for the config argument, and is changed in place. That argument must then
            come first, and only names the default work folder.
    """
    parser = command_parser(name, f"Takes a config, and all flags of MMSeg's or MMDet's {name}.py.")
    changes = parser.parse_known_args(arguments)[0].cfg_options or {}
    if config is None:
        config = command_config(_config_argument(name, arguments))
    change_config(config, changes)
    script = _script('mmdet' if is_for_mmdet(config) else 'mmseg', name)
    flags = _parse(script, name, arguments)
    settle_flags(name, flags, config, changes)
    if name == 'train':
        _fit_to_data(config, changes)
    script.update(parse_args=lambda: flags, Config=SimpleNamespace(fromfile=lambda _: config))
    if 'runner_type' in config:  # MMSeg's test.py would ignore it
        script.update(Runner=SimpleNamespace(from_cfg=RUNNERS.build))
    # On a full disk, each line of the log would print a traceback.
    raised, logging.raiseExceptions = logging.raiseExceptions, False
    try:
        script['main']()
    finally:
        logging.raiseExceptions = raised


def _fit_to_data(config: Config, changes: dict[str, Any]) -> None:
    from ..datasets.preflight import fit_config_to_data

    own = users_keys(Path(config.filename)) if config.filename else set()
    with config_scope(config):
        fit_config_to_data(config, dotted_keys(changes) | own)


def _config_argument(name: str, arguments: list[str]) -> str:
    """The libraries' flags differ, so the config has to be found before they are parsed."""
    for before, argument in zip(['', *arguments], arguments, strict=False):
        try:
            suffix = find_config(argument).suffix
        except (InputError, OSError):  # a long option is too long for a file name
            continue
        if suffix in ('.py', '.json', '.yaml', '.yml') and before not in FOLDER_FLAGS:
            return argument
    # MMSeg's parser says which argument was meant as the config, or that there is none.
    read_config(_parse(_script('mmseg', name), name, arguments).config)
    raise InputError('The config must be a .py, .json or .yaml file.')


def _script(library: str, name: str) -> dict[str, Any]:
    """The global names of a script. Its functions see any change to them."""
    folder = Path(importlib.import_module(library).__path__[0])
    return runpy.run_path(str(folder / '.mim' / 'tools' / f'{name}.py'))['main'].__globals__


def _parse(script: dict[str, Any], name: str, arguments: list[str]) -> Any:
    own_arguments, sys.argv = sys.argv, [f'mmpca {name}', *arguments]
    try:
        return script['parse_args']()
    finally:
        sys.argv = own_arguments
