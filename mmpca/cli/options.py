"""The options that several commands share."""

import argparse
import ast
import time
from pathlib import Path
from typing import Any

from ..utils.config_options import ConfigChanges


def command_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f'mmpca {name}', description=description)
    add_config_changes(parser)
    return parser


def add_config_changes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--cfg-options', nargs='+', action=ConfigChanges, help='KEY=VALUE changes to the config'
    )


def add_model(parser: argparse.ArgumentParser, then: str = '') -> None:
    """`then` is the usage of the arguments after the model. All of them end up in `words`."""
    parser.usage = f'{parser.prog} (MODEL | CONFIG CHECKPOINT) {then} [options]'.replace('  ', ' ')
    parser.add_argument(
        'words',
        nargs='+',
        metavar='MODEL',
        help='a model.safetensors or hf://owner/name; or a config and its checkpoint',
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--device', help='such as cpu or cuda:0 (default: a GPU if there is one)')


def add_out(parser: argparse.ArgumentParser, default: str | Path) -> None:
    parser.add_argument('-o', '--out', type=Path, default=default, help='default: %(default)s')


def new_run_folder(name: str) -> Path:
    return Path('work_dirs', name, time.strftime('%Y%m%d_%H%M%S'))


def add_mask_values(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--mask-values', type=_word_or_list, default='auto', help='as in MaskFolderDataset'
    )


def add_mask_sources(parser: argparse.ArgumentParser, split: str) -> None:
    add = parser.add_argument
    add('masks', nargs='+', help='mask files, folders of them, or configs')
    add('--split', choices=('train', 'test'), default=split, help=f'of a config (default: {split})')
    add('--size', type=int, help="side of an aligned shape (default: 256, or a grid basis's)")
    add('--scale', type=float, help="its spread (default: 80 in 256, or a config's own)")
    add('--no-align', action='store_true', help='take the masks as they are')
    add('--ignore-index', type=int, default=255, help='as in MaskFolderDataset')
    add_mask_values(parser)


def _word_or_list(text: str) -> Any:
    try:
        return text if text.isalpha() else ast.literal_eval(text)
    except SyntaxError:
        raise argparse.ArgumentTypeError('give a word, or a list such as [0,128,255]') from None
