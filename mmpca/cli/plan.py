"""`mmpca plan`: the config that `mmpca train FOLDER` would use, with the reason for each choice."""

import argparse
from pathlib import Path
from typing import Any

from ..errors import require_new_file, writing_to
from ..planning.plan import Plan
from ..planning.presets import DEFAULT_PRESET, PRESETS
from ..whole_files import write_whole
from .check import add_data_options, data_options


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog='mmpca plan', description=__doc__)
    parser.add_argument('folder', type=Path, help='a data set in any supported format')
    parser.add_argument('-o', '--out', type=Path, help='the new .py file (default: print it)')
    add_plan_options(parser)
    options = parser.parse_args(arguments)
    if options.out:
        require_new_file(options.out, '.py')
    plan = make_plan(options.folder, options)
    if options.out is None:
        print(plan.text(), end='')
        return
    with writing_to(options.out):
        write_whole(options.out, plan.text())
    print(f'{plan.summary()}\n\nWrote {options.out}. Train it with: mmpca train {options.out}')


def add_plan_options(parser: Any) -> None:
    add = parser.add_argument
    add('--preset', choices=PRESETS, help=f'default: {DEFAULT_PRESET}')
    add('--steps', type=int, help='training steps (default: from the data and the device)')
    add('--instances', action='store_true', help='tell single objects apart, with Mask R-CNN')
    add_data_options(parser)


def make_plan(folder: Path, options: argparse.Namespace) -> Plan:
    from ..datasets.reading import read_data

    given = data_options(options)
    if options.instances:
        from ..planning.instances import plan_instances as planner
        from ..planning.instances import read_instance_data

        data = read_instance_data(folder, given)
    else:
        # Reading comes first: it loads no PyTorch, so bad data is reported at once.
        data = read_data(folder, **given)
        from ..planning.semantic import plan_semantic as planner
    from mmengine.device import get_device

    preset = PRESETS[options.preset or DEFAULT_PRESET]
    return planner(data, given, preset, options.steps, get_device() != 'cpu')
