"""The `mmpca` command. Each subcommand is a module here with `main(arguments)`.

A subcommand imports PyTorch and OpenMMLab only after it has parsed its arguments, so that `--help`
and a mistyped option answer at once.
"""

import argparse
import atexit
import errno
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .. import __version__
from ..utils.config_keys import refusing_unknown_keys
from ..utils.errors import InputError

GROUPS = {
    'everyday use': {
        'check': 'say what a data set holds and what is wrong with it',
        'train': 'train a model on a folder of data, or from a config',
        'test': 'score a model on images that it has not seen',
        'predict': 'write masks, overlays and cut-outs for images',
        'export': 'write a trained model as ONNX',
        'suggest': 'choose the images to label next, and draft their masks',
        'benchmark': 'compare the speed, size and accuracy of models',
        'plan': 'write the config that suits a data set',
        'config': 'list the packaged configs, or copy one to edit',
    },
    "the papers' studies": {
        'fit': 'fit a shape basis to masks',
        'reconstruct': 'measure how well a basis describes masks',
        'explain': "write a page on which to read and edit an image's coefficients",
        'join': 'make one model of a detector and a segmentor',
        'denoise': 'clean masks with a trained denoiser',
        'noise-bench': 'build a set of noisy masks, or score denoisers on it',
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]
ALLOCATIONS_PER_COLLECTION = 200_000
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        _set_up_process()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != 'utf-8':
        sys.stdout.reconfigure(errors='backslashreplace')  # a code page lacks most characters
    command = _parser().parse_args(arguments[:1]).command
    try:
        module = importlib.import_module(f'{__name__}.{command}'.replace('-', '_'))
        with refusing_unknown_keys(word.partition('=')[0] for word in arguments if '=' in word):
            module.main(arguments[1:])
    except InputError as error:
        # From a data loader's worker, the message comes after a traceback.
        message = str(error).rpartition(f'{InputError.__name__}: ')[2].strip()
        sys.exit(f'mmpca {command}: {message}')
    except KeyboardInterrupt as interrupt:
        print(f'\nmmpca {command}: {str(interrupt) or "Stopped."}', file=sys.stderr)
        sys.exit(INTERRUPTED)
    except BrokenPipeError:  # such as after `| head`. Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(f'mmpca {command}: Stopped, because a pipe was closed.')
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            raise
        sys.exit(f'mmpca {command}: {error}. Free some space, or choose another folder.')


def _set_up_process() -> None:
    """For a process that runs one command, and never for a library call."""
    # Importing PyTorch and OpenMMLab makes a million objects that live to the end. Searching them
    # for cycles, again and again and once more at exit, would take a quarter of the start.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # MMEngine's import of it is nothing that a user can change.
    warnings.filterwarnings('ignore', 'pkg_resources is deprecated')


def _parser() -> argparse.ArgumentParser:
    groups = [
        '\n'.join([f'{title}:', *(f'  {name:13}{purpose}' for name, purpose in group.items())])
        for title, group in GROUPS.items()
    ]
    parser = argparse.ArgumentParser(
        prog='mmpca',
        description='\n\n'.join(groups),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument('--version', action='version', version=f'mmpca {__version__}')
    parser.add_argument(
        'command',
        choices=COMMANDS,
        metavar='COMMAND',
        help='`mmpca COMMAND --help` lists its options',
    )
    return parser
