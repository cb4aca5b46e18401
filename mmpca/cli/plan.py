"""`mmpca plan`: the config that `mmpca train FOLDER` would use, with the reason for each choice."""

import argparse

from ..planning.options import DEFAULT_PRESET, PRESET_NAMES
from .options import add_data_options, add_device, keywords_of, print_source


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog='mmpca plan', description=__doc__)
    parser.add_argument('folder', help='a data set in any supported format')
    parser.add_argument('-o', '--out', help='the new .py file (default: print it)')
    add_device(parser)
    add_plan_options(parser)
    options = parser.parse_args(arguments)

    from ..api.planning import plan

    config = plan(**keywords_of(options))
    if options.out is None:
        print_source(config.text)


def add_plan_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group('planning for a folder')
    add = group.add_argument
    add('--preset', choices=PRESET_NAMES, help=f'default: {DEFAULT_PRESET}')
    add('--steps', type=int, help='training steps (default: from the data and the device)')
    add('--instances', action='store_true', help='tell single objects apart')
    add_data_options(parser)
    return group
