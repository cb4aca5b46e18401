"""Running the scripts that ship inside MMSeg and MMDet."""

import importlib
import runpy
import sys
from pathlib import Path
from typing import Any

from ..config_files import find_config, is_for_mmdet, is_two_step, read_config
from ..errors import InputError
from .model_source import command_config
from .options import command_parser

FOLDER_FLAGS = ('--work-dir', '--out', '--show-dir')


def run_stock_tool(name: str, arguments: list[str]) -> None:
    """Run `tools/<name>.py` of the config's library. The config may be a packaged one's name."""
    parser = command_parser(name, f"Takes a config, and all flags of MMSeg's or MMDet's {name}.py.")
    parser.parse_known_args(arguments)
    own_arguments, sys.argv = sys.argv, [f'mmpca {name}', *arguments]
    try:
        position = _config_position(sys.argv)
        if position is None:
            # MMSeg's parser gives the help, or says which argument was meant as the config.
            read_config(_tool('mmseg', name)['parse_args']().config)
            raise InputError('The config must be a .py, .json or .yaml file.')
        config = command_config(sys.argv[position])
        if name == 'train' and is_two_step(config):
            first, second = config.get('steps', ("the detector's config", 'the crop config'))
            raise InputError(
                f'{sys.argv[position]} joins two models that train apart. Train {first}, then '
                f'{second}, and then run: mmpca join {sys.argv[position]} DETECTOR.pth '
                'SEGMENTOR.pth -o joined.pth'
            )
        sys.argv[position] = str(find_config(sys.argv[position]))
        _tool('mmdet' if is_for_mmdet(config) else 'mmseg', name)['main']()
    finally:
        sys.argv = own_arguments


def _config_position(argv: list[str]) -> int | None:
    """The libraries' flags differ, so the config has to be found before they are parsed."""
    for index, argument in enumerate(argv[1:], start=1):
        try:
            suffix = find_config(argument).suffix
        except (InputError, OSError):  # a long option is too long for a file name
            continue
        if suffix in ('.py', '.json', '.yaml', '.yml') and argv[index - 1] not in FOLDER_FLAGS:
            return index
    return None


def _tool(library: str, name: str) -> dict[str, Any]:
    folder = Path(importlib.import_module(library).__path__[0])
    return runpy.run_path(str(folder / '.mim' / 'tools' / f'{name}.py'))
