"""`mmpca plan`: the config that `mmpca train FOLDER` would use, with the reason for each choice."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..planning.plan import Plan
from ..planning.presets import DEFAULT_PRESET, INSTANT, PRESETS
from ..utils.atomic import write_atomic
from ..utils.errors import InputError, require_new_file, writing_to
from .check import add_data_options, data_options
from .start_up import import_mmseg_for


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
        write_atomic(options.out, plan.text())
    print(f'{plan.summary()}\n\nWrote {options.out}. Train it with: mmpca train {options.out}')


def add_plan_options(parser: Any) -> None:
    add = parser.add_argument
    add('--preset', choices=(INSTANT, *PRESETS), help=f'default: {DEFAULT_PRESET}')
    add('--steps', type=int, help='training steps (default: from the data and the device)')
    add('--instances', action='store_true', help='tell single objects apart, with Mask R-CNN')
    add('--denoiser', action='store_true', help="mend other models' masks, with `mmpca denoise`")
    add_data_options(parser)


def make_plan(folder: Path, options: argparse.Namespace, work_dir: Path | None = None) -> Plan:
    """With `options.teacher`, this also writes the teacher's masks into `work_dir`."""
    from ..datasets.reading import require_no_errors, survey_data

    given, teacher = data_options(options), getattr(options, 'teacher', None)
    preset = options.preset or DEFAULT_PRESET
    is_instant = preset == INSTANT
    if (is_instant and (options.steps is not None or teacher)) or (
        options.instances and (is_instant or teacher)
    ):
        raise InputError(
            '--preset instant goes with none of --steps, --teacher and --instances, and --teacher '
            'not with --instances: leave one out.'
        )
    if options.denoiser and (teacher or options.instances or preset != DEFAULT_PRESET):
        raise InputError('--denoiser goes with none of --preset, --teacher and --instances.')
    if is_instant or teacher:
        given['partly_labelled'] = True
    if options.instances:
        from ..planning.instances import plan_instances, read_instance_data

        data = read_instance_data(folder, given)
    else:
        # Reading comes first: it loads no PyTorch, so bad data is reported at once.
        data = survey_data(folder, **given)
        require_no_errors(data)
        if work_dir is None:  # training reports them itself
            sys.stderr.writelines(f'{line}\n' for line in data.problems)
    import_mmseg_for('mmdet' * options.instances + 'TIMMBackbone mmdet' * bool(teacher))
    if is_instant:
        from ..planning.instant import plan_instant

        return plan_instant(data, given)
    from mmengine.device import get_device

    from ..planning.denoiser import plan_denoiser
    from ..planning.semantic import plan_semantic

    settings = data, given, PRESETS[preset], options.steps, get_device() != 'cpu'
    if options.denoiser:
        return plan_denoiser(*settings)
    if options.instances:
        return plan_instances(*settings)
    if not (teacher and work_dir):
        return plan_semantic(*settings)
    from ..planning.teacher import label_with

    return plan_semantic(*settings, label_with(teacher, data, work_dir))
