"""The `plan.py` in a work folder: writing it, and going on with one that is there."""

import hashlib
from pathlib import Path

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process

from ..compat.distributed import join_processes
from ..planning.options import DEFAULT_PRESET, PlanOptions
from ..planning.planner import make_plan
from ..planning.teacher import is_teacher_of
from ..training.work_folder import holds_run, locked, require_unused
from ..utils.atomic import write_atomic
from ..utils.config_files import read_config
from ..utils.config_options import change_config
from ..utils.errors import InputError

PLAN_FILE = 'plan.py'
# Of the plan as it was written, to tell whether the user has edited it since.
DIGEST_FILE = '.plan.sha256'


def default_work_dir(folder: Path, asked: PlanOptions) -> Path:
    kinds = ['instances'] * asked.instances + [asked.preset] * (asked.preset != DEFAULT_PRESET)
    kinds += ['taught'] * bool(asked.teacher)
    return Path('work_dirs', '_'.join([folder.resolve().name, *kinds]))


def plan_for_run(
    folder: Path,
    asked: PlanOptions,
    work_dir: Path,
    resume: bool,
    device: str | None,
    launcher: str,
) -> Config:
    """The plan in `work_dir`, which is written first if need be.

    Of several processes only the first plans, so that all train the same model.
    """
    if launcher != 'none':
        join_processes(launcher, device)
    outcome: list[Config | InputError | None] = [None]
    if is_main_process():
        try:
            with locked(work_dir):
                outcome = [_find_or_write(folder, asked, work_dir, resume, device)]
        except InputError as error:
            outcome = [error]
    broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]


def _find_or_write(
    folder: Path, asked: PlanOptions, work_dir: Path, resume: bool, device: str | None
) -> Config:
    """A plan that was edited or has been trained on stays. One of a failed start is replaced."""
    path, has_run = work_dir / PLAN_FILE, holds_run(work_dir)
    if path.exists() and (has_run or _is_edited(path)):
        config = read_config(str(path))
        if not _fits(config, folder, asked, work_dir, is_resumed=resume and has_run):
            raise InputError(
                f'{path} is the plan of another run: add --work-dir with another folder, or '
                f'continue that run with `mmpca train {path} --work-dir {work_dir} --resume`.'
            )
        if not resume:
            require_unused(work_dir)
        if config.data.data_root != str(folder.resolve()):
            change_config(config, {'data.data_root': str(folder.resolve())})
        print(f'Going on with the plan in {path}', flush=True)
        return config
    require_unused(work_dir)
    plan = make_plan(folder, asked, device, work_dir)
    write_atomic(path, plan.text())
    write_atomic(work_dir / DIGEST_FILE, _digest(path))
    print(f'{plan.summary()}\n\nThe plan is in {path}', flush=True)
    return read_config(str(path))


def _fits(
    config: Config, folder: Path, asked: PlanOptions, work_dir: Path, is_resumed: bool
) -> bool:
    """A resumed run need not repeat its options, and its data may have moved."""
    if 'data_root' not in config.get('data', {}):
        return False
    if not is_resumed and config.data.data_root != str(folder.resolve()):
        return False
    given = asked.as_dict()
    if is_resumed and not given:
        return True
    if asked.teacher and not is_teacher_of(asked.teacher, work_dir):
        return False
    if 'plan_options' not in config:  # release 0.2.0 did not record them
        return asked.steps in (None, config.train_cfg.max_iters)
    planned = config.plan_options.to_dict()
    return planned == given | ({'teacher': planned.get('teacher')} if asked.teacher else {})


def _is_edited(path: Path) -> bool:
    written = path.with_name(DIGEST_FILE)
    return not written.exists() or written.read_text('utf-8') != _digest(path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
