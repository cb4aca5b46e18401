"""The options that several commands share."""

import argparse
import ast
import io
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

COLOUR = '#[0-9A-Fa-f]{6}'
MASK_VALUES = (
    'binary, inverted, nonzero, ids, instances, channels, or a list of values or #RRGGBB colours'
)


class ConfigChanges(argparse.Action):
    """MMEngine's `KEY=VALUE` parser, which by itself removes the spaces from a folder's name."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        from mmengine.config import DictAction

        for text in values:
            is_list = ',' in text or text.endswith((')', ']'))
            protected = text if is_list else text.replace(' ', '\0')
            try:
                DictAction([], self.dest)(parser, namespace, [protected])
            except (AssertionError, ValueError):
                raise argparse.ArgumentError(
                    self, f'{text!r} is not KEY=VALUE with matching brackets'
                ) from None
            changes, key = getattr(namespace, self.dest), text.partition('=')[0]
            if isinstance(changes.get(key), str):
                changes[key] = changes[key].replace('\0', ' ')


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
    parser.add_argument('--device', help='such as cpu or cuda:0 (default: CUDA, or else the CPU)')


def add_launcher(parser: argparse.ArgumentParser) -> None:
    launchers = ('none', 'pytorch', 'slurm', 'mpi')
    parser.add_argument('--launcher', choices=launchers, help='pytorch, under torchrun')
    parser.add_argument('--local_rank', '--local-rank', default='0', help=argparse.SUPPRESS)


def keywords_of(options: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, for the function of the same name as the command."""
    keywords = dict(vars(options))
    if rank := keywords.pop('local_rank', None):  # from `torch.distributed.launch`
        os.environ.setdefault('LOCAL_RANK', rank)
    return {name: value for name, value in keywords.items() if value is not None}


def print_source(text: str) -> None:
    """Python reads a file as UTF-8, whatever the code page of the shell that redirected it."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != 'utf-8':
        sys.stdout.reconfigure(encoding='utf-8', errors=sys.stdout.errors)
    print(text, end='')


def add_out(parser: argparse.ArgumentParser, default: str | Path) -> None:
    parser.add_argument('-o', '--out', type=Path, default=default, help='default: %(default)s')


def new_run_folder(name: str) -> Path:
    return Path('work_dirs', name, time.strftime('%Y%m%d_%H%M%S'))


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """The options of `read_data`."""
    group = parser.add_argument_group('data options, needed only where a message asks for one')
    add = group.add_argument
    add('--photo-folder', help='where in the folder the images are')
    add('--mask-folder', help='where in the folder the masks are')
    add('--mask-suffix', help="the end of the masks' names")
    add('--ann-file', help='the one COCO file to read')
    add('--test-split', nargs='+', help='the folders or annotation files to hold out, or "hash"')
    add('--mask-values', type=_word_or_list, help=MASK_VALUES)
    add('--mask-frame', choices=('upright', 'stored'), help='for images with an EXIF rotation')
    add('--no-check-aspect', dest='check_aspect', action='store_false', default=None,
        help='allow masks that are stretched')  # fmt: skip
    add('--ignore-index', type=_value_or_colour, help='the value or #RRGGBB that means "ignore"')
    add('--reduce-zero-label', action='store_true', default=None, help='ignore class 0')
    add('--partly-labelled', action='store_true', default=None, help='skip images with no mask')
    add('--classes', nargs='+', help='names for the mask values, or the classes of shapes to keep')


def data_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    from ..datasets.reading import OPTIONS

    return {key: value for key, value in keywords_of(options).items() if key in OPTIONS}


def add_mask_values(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--mask-values', type=_word_or_list, default='auto', help=MASK_VALUES)


def add_mask_sources(parser: argparse.ArgumentParser, split: str) -> None:
    add = parser.add_argument
    add('masks', nargs='+', help='mask files, folders of them, or configs')
    add('--split', choices=('train', 'test'), default=split, help=f'of a config (default: {split})')
    add('--size', type=int, help="side of an aligned shape (default: 256, or a grid basis's)")
    add('--scale', type=float, help="its spread (default: 80 in 256, or a config's own)")
    add('--no-align', action='store_true', help='take the masks as they are')
    add('--ignore-index', type=int, default=255, help='as in MaskFolderDataset')
    add_mask_values(parser)


def _word_or_list(text: str) -> object:
    if text.isalpha():
        return text
    try:
        # A colour may be written with or without quotes.
        return ast.literal_eval(re.sub(f"""['"]?({COLOUR})['"]?""", r"'\1'", text))
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError('give a word, or a list such as [0,128,255]') from None


def _value_or_colour(text: str) -> int | str:
    return text if re.fullmatch(COLOUR, text) else int(text)
