"""`mmpca train`: plan and train a model for a folder of data, or train a config as it is."""

import argparse
from pathlib import Path

from ..planning.presets import DEFAULT_PRESET
from ..utils.atomic import write_atomic
from ..utils.config_files import find_config, read_config
from ..utils.errors import InputError
from .plan import add_plan_options, make_plan
from .stock_tools import run_stock_tool

PLAN_NAME = 'plan.py'


def main(arguments: list[str]) -> None:
    planning = argparse.ArgumentParser(add_help=False)
    group = planning.add_argument_group('for a folder')
    add_plan_options(group)
    group.add_argument(
        '--teacher', metavar='MODEL', help='also train on its masks for unlabelled images'
    )
    parser = argparse.ArgumentParser(
        prog='mmpca train',
        description=__doc__,
        epilog="Any other flag goes to MMSeg's or MMDet's train.py.",
        parents=[planning],
    )
    add = parser.add_argument
    add(
        'source',
        metavar='FOLDER|CONFIG',
        help="a data set, a config file or a packaged config's name",
    )
    add(
        '--work-dir', type=Path, help='for the model, its report and logs (default: work_dirs/NAME)'
    )
    add('--resume', action='store_true', help='continue from the last checkpoint in it')
    add('--cfg-options', nargs='+', metavar='KEY=VALUE', help='changes to the config')
    add('--launcher', help='pytorch, under torchrun')
    options, others = parser.parse_known_args(arguments)
    defaults = vars(planning.parse_args([]))
    given = [name for name, default in defaults.items() if getattr(options, name) != default]
    folder = Path(options.source).expanduser()
    if not folder.is_dir():
        _check_config(options.source, given, is_certain=not others)
        run_stock_tool('train', arguments)
        return
    work_dir = options.work_dir or _default_work_dir(folder, options)
    plan_file = work_dir / PLAN_NAME
    if given or not options.resume or not _is_plan_for(plan_file, folder):
        _write_plan(folder, options, plan_file)
    others += ['--resume'] * options.resume
    others += ['--launcher', options.launcher] if options.launcher else []
    others += ['--cfg-options', *options.cfg_options] if options.cfg_options else []
    run_stock_tool('train', [str(plan_file), '--work-dir', str(work_dir), *others])


def _check_config(source: str, planning_options: list[str], is_certain: bool) -> None:
    """After a flag that only the stock script knows, `source` may be that flag's value."""
    try:
        find_config(source)
    except InputError as error:
        if is_certain and not Path(source).suffix:
            raise InputError(f'There is no folder {source}, and {error}') from None
    if planning_options:
        raise InputError(
            f'--{planning_options[0].replace("_", "-")} is for a folder of data, and {source} is '
            'none: change a config with --cfg-options.'
        )


def _default_work_dir(folder: Path, options: argparse.Namespace) -> Path:
    kinds = ['instances'] * options.instances + ['denoiser'] * options.denoiser
    kinds += [options.preset] * (options.preset not in (None, DEFAULT_PRESET))
    kinds += ['taught'] * bool(options.teacher)
    return Path('work_dirs', '_'.join([folder.resolve().name, *kinds]))


def _is_plan_for(plan_file: Path, folder: Path) -> bool:
    if not plan_file.is_file():
        return False
    return read_config(str(plan_file)).get('data', {}).get('data_root') == str(folder.resolve())


def _write_plan(folder: Path, options: argparse.Namespace, plan_file: Path) -> None:
    """An earlier plan may have been edited, and a resumed run needs it, so it is never replaced."""
    plan = make_plan(folder, options, plan_file.parent)
    if not plan_file.exists():
        write_atomic(plan_file, plan.text())
    elif plan_file.read_bytes() != plan.text().encode(errors='replace'):
        raise InputError(
            f'{plan_file} is the plan of another run: add --work-dir with another folder, or '
            f'continue that run with `mmpca train {plan_file} --work-dir {plan_file.parent} '
            '--resume`.'
        )
    print(f'{plan.summary()}\n\nThe plan is in {plan_file}', flush=True)
