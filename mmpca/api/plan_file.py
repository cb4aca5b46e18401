"""The `plan.py` in a work folder: writing it, and going on with one that is there."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from mmengine.config import Config
from mmengine.dist import broadcast_object_list, is_main_process

from ..compat.distributed import join_processes
from ..planning.earlier_model import plan_from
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


@dataclass(frozen=True)
class Request:
    """What `train` was asked to plan, with the model to go on from, if any."""

    folder: Path
    options: PlanOptions
    from_model: str | None

    @property
    def given(self) -> dict[str, object]:
        """The options that differ from their defaults. A plan keeps them as `plan_options`."""
        return self.options.as_dict() | ({'from_model': self.from_model} if self.from_model else {})

    @property
    def default_work_dir(self) -> Path:
        kinds = {
            'instances': self.options.instances,
            self.options.preset: self.options.preset != DEFAULT_PRESET,
            'taught': self.options.teacher,
            'continued': self.from_model,
        }
        return Path('work_dirs', '_'.join([self.folder.resolve().name, *filter(kinds.get, kinds)]))


def plan_for_run(
    request: Request, work_dir: Path, resume: bool, device: str | None, launcher: str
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
                kept = _kept_plan(request, work_dir, resume)
                outcome = [kept or _new_plan(request, work_dir, device)]
        except InputError as error:
            outcome = [error]
    broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]


def _new_plan(request: Request, work_dir: Path, device: str | None) -> Config:
    require_unused(work_dir)
    if request.from_model:
        plan = plan_from(request.from_model, request.folder, request.options, device, work_dir)
    else:
        plan = make_plan(request.folder, request.options, device, work_dir)
    plan.settings['plan_options'], path = request.given, work_dir / PLAN_FILE
    write_atomic(path, plan.text())
    write_atomic(work_dir / DIGEST_FILE, _digest(path))
    print(f'{plan.summary()}\n\nThe plan is in {path}', flush=True)
    return read_config(str(path))


def _kept_plan(request: Request, work_dir: Path, resume: bool) -> Config | None:
    """A plan that was edited or has been trained on stays. One of a failed start does not."""
    path, has_run = work_dir / PLAN_FILE, holds_run(work_dir)
    if not (path.exists() and (has_run or _is_edited(path))):
        return None
    config, data_root = read_config(str(path)), str(request.folder.resolve())
    planned_root = config.get('data', {}).get('data_root')
    if resume and has_run:  # it need not repeat its options, and its data may have moved
        fits = planned_root and (not request.given or _has_options(config, request, work_dir))
    else:
        fits = planned_root == data_root and _has_options(config, request, work_dir)
    if not fits:
        raise InputError(
            f'{path} is the plan of another run: add --work-dir with another folder, or continue '
            f'that run with `mmpca train {path} --work-dir {work_dir} --resume`.'
        )
    if not resume:
        require_unused(work_dir)
    if planned_root != data_root:
        change_config(config, {'data.data_root': data_root})
    print(f'Going on with the plan in {path}', flush=True)
    return config


def _has_options(config: Config, request: Request, work_dir: Path) -> bool:
    teacher, steps = request.options.teacher, request.options.steps
    if teacher and not is_teacher_of(teacher, work_dir):
        return False
    if 'plan_options' not in config:  # release 0.2.0 did not record them
        return steps in (None, config.train_cfg.max_iters) and not request.from_model
    planned = config.plan_options.to_dict()
    return planned == request.given | ({'teacher': planned.get('teacher')} if teacher else {})


def _is_edited(path: Path) -> bool:
    written = path.with_name(DIGEST_FILE)
    return not written.exists() or written.read_text('utf-8') != _digest(path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
