"""`mmpca noise-bench`: a fixed set of noisy masks, and the scores of denoisers on it."""

import argparse
from pathlib import Path

from .options import add_config_changes, add_device, add_out, new_run_folder

MAX_PER_BIN = 1000


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog='mmpca noise-bench', description=__doc__)
    parsers = parser.add_subparsers(required=True, dest='step')

    build = parsers.add_parser('build', help="make a set from a data set's test split")
    add = build.add_argument
    add('data', help='a config, or a folder with masks/ and if possible images/')
    add('-o', '--out', type=Path, required=True, help='the new .safetensors file')
    add('--detector', nargs=2, action='append', default=[], metavar=('CONFIG', 'CHECKPOINT'),
        help='a trained network, for detection noise; repeat it for more')  # fmt: skip
    add('--per-bin', type=_count, default=MAX_PER_BIN, help='default and limit: %(default)s')
    add('--seed', type=int, default=0, help='default: %(default)s')

    run = parsers.add_parser('run', help='score and time denoisers on a set')
    export = parsers.add_parser('export', help="write a set's inputs as PNGs, for outside methods")
    for add in run.add_argument, export.add_argument:
        add('set', type=Path, help='a file from `build`')
        add('--setting', choices=('aligned', 'unaligned'), help='default: both')
        add('--per-bin', type=_count, help='take only the first so many of each bin')
    export.add_argument('-o', '--out', type=Path, required=True, help='the new folder')
    add = run.add_argument
    add('configs', nargs='*', help='model files or configs of denoisers')
    add('--checkpoints', nargs='+', help='one for each config, or - to only time it')
    add('--outputs', nargs='+', type=Path, default=[], help="folders of outside methods' masks")
    add_out(run, new_run_folder('noise_bench'))
    add_device(run)
    for step in build, run:
        add_config_changes(step)
    options = parser.parse_args(arguments)

    from ..benchmarking.noise import steps

    getattr(steps, options.step)(options)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_PER_BIN:
        raise argparse.ArgumentTypeError(f'give a whole number from 1 to {MAX_PER_BIN}')
    return int(text)
