"""A run's work folder: its lock, its saved config, and the checkpoint to resume from."""

import copy
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner

from ..utils.atomic import atomic_path
from ..utils.errors import InputError
from ..utils.model_format import MODEL_FILE


@contextmanager
def locked(work_dir: str | Path) -> Iterator[None]:
    """The system releases the lock of a killed process, so none goes stale."""
    lock = filelock.FileLock(Path(work_dir, '.lock'))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(
            f'Another run is training in {work_dir}: wait for it to end, or add --work-dir with '
            'another folder.'
        ) from None
    try:
        yield
    finally:
        lock.release()


class SaveConfigHook(Hook):
    """Saves the config once it is certain that training starts."""

    priority = 'VERY_HIGH'

    def before_train(self, runner: Runner) -> None:
        if runner.rank or not runner.cfg:
            return
        source = runner.cfg.filename
        path = Path(runner.work_dir, Path(source or 'config.py').name)
        if source and path.resolve() == Path(source).resolve():
            path = path.with_stem(f'{path.stem}_as_run')  # the user's own file keeps its comments
        config = copy.deepcopy(runner.cfg)
        config.pop('device', None)  # the next machine may lack it
        if config.get('resume'):
            config.resume = False  # MMEngine would also resume for a test with this file
        with atomic_path(path) as draft:
            config.dump(draft)


def holds_run(work_dir: str | Path) -> bool:
    return bool(_complete_checkpoints(Path(work_dir))) or Path(work_dir, MODEL_FILE).exists()


def require_unused(folder: str | Path) -> None:
    """Stop if a new run would replace the files of an earlier one."""
    if saved := _complete_checkpoints(Path(folder)):
        raise InputError(
            f'{folder} holds checkpoints of an earlier run, such as {saved[-1].name}: add '
            '--resume to continue it, or --work-dir with another folder to start a new one.'
        )
    if holds_run(folder):
        raise InputError(
            f'{folder} holds {MODEL_FILE} of an earlier run, and no checkpoint to resume from: '
            'add --work-dir with another folder.'
        )


def choose_start(runner: Runner) -> None:
    """Point a resumed run at its latest checkpoint, and stop a fresh one from replacing files."""
    folder = _checkpoint_folder(runner)
    if runner._resume and '://' in folder:
        return  # remote storage is left to MMEngine
    if runner._resume and (saved := _complete_checkpoints(Path(folder))):
        runner._load_from = str(_latest(saved, Path(runner.work_dir)))
        return
    require_unused(folder)
    require_unused(runner.work_dir)
    if runner._resume:
        # MMEngine would take `load_from`, another run's weights, for this run's progress.
        runner._resume = False
        runner.logger.info(f'{folder} has no checkpoint to resume, so this run starts afresh.')


def _checkpoint_folder(runner: Runner) -> str:
    for hook in runner.hooks:
        if isinstance(hook, CheckpointHook) and hook.out_dir not in (None, runner.work_dir):
            return f'{hook.out_dir}/{Path(runner.work_dir).name}'
    return runner.work_dir


def _complete_checkpoints(folder: Path) -> list[Path]:
    """Oldest first. A file whose writing was cut short lacks the zip's closing index."""
    return sorted(filter(zipfile.is_zipfile, folder.glob('*.pth')), key=lambda p: p.stat().st_mtime)


def _latest(saved: list[Path], work_dir: Path) -> Path:
    """The one that `last_checkpoint` names. Only its name counts, so the folder may have moved."""
    pointer = work_dir / 'last_checkpoint'
    name = Path(pointer.read_text().strip()).name if pointer.is_file() else None
    return next((path for path in saved if path.name == name), saved[-1])
