"""The `mmpca` command. Each subcommand is a module here with `main(arguments)`.

A subcommand imports PyTorch and OpenMMLab only after it has parsed its arguments, so that `--help`
and a mistyped option answer at once.
"""

import argparse
import errno
import importlib
import sys
import warnings
from collections.abc import Sequence

from .. import __version__
from ..utils.config_keys import refusing_unknown_keys
from ..utils.errors import InputError
from .start_up import collect_less_garbage

COMMANDS = {
    'check': 'say what a data set holds and what is wrong with it',
    'plan': 'write the config that suits a data set',
    'train': 'train a model on a folder of data, or from a config',
    'test': 'score a model on a test split',
    'predict': 'write masks, overlays and cut-outs for photos',
    'suggest': 'choose the images to label next, and draft their masks',
    'config': 'list the packaged configs, or copy one to edit',
    'join': 'make one model of a detector and a segmentor',
    'fit': 'fit a shape basis to masks',
    'reconstruct': 'measure how well a basis describes masks',
    'explain': "write a page on which to read and edit a photo's coefficients",
    'denoise': 'clean masks with a trained denoiser',
    'noise-bench': 'build a set of noisy masks, or score denoisers on it',
    'benchmark': 'compare the speed, size and accuracy of configs',
    'export': 'write a trained model as ONNX',
}


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        collect_less_garbage()
        # MMEngine's import of it is nothing that a user can change.
        warnings.filterwarnings('ignore', 'pkg_resources is deprecated')
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog='mmpca',
        description='\n'.join(f'{name:13}{purpose}' for name, purpose in COMMANDS.items()),
        epilog='`mmpca COMMAND --help` lists the options of a command.',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument('--version', action='version', version=f'mmpca {__version__}')
    parser.add_argument('command', choices=COMMANDS)
    command = parser.parse_args(arguments[:1]).command
    try:
        module = importlib.import_module(f'{__name__}.{command}'.replace('-', '_'))
        with refusing_unknown_keys(arguments):
            module.main(arguments[1:])
    except InputError as error:
        # From a data loader's worker, the message comes after a traceback.
        message = str(error).rpartition(f'{InputError.__name__}: ')[2].strip()
        sys.exit(f'mmpca {command}: {message}')
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            raise
        sys.exit(f'mmpca {command}: {error}. Free some space, or choose another folder.')
