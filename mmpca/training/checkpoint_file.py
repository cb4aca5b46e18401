"""Checkpoints that are written whole, and hold plain data alone."""

import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..compat.plain_data import make_plain
from ..utils.atomic import atomic_path
from ..utils.errors import InputError


@HOOKS.register_module()
class CheckpointFileHook(Hook):
    """A checkpoint appears whole or not at all, and older ones are removed only after that."""

    # After CheckpointHook, and after the hooks that add to a checkpoint.
    priority = 'LOWEST'

    def __init__(self) -> None:
        self.outdated: list[str] = []

    def before_train(self, runner: Any) -> None:
        if runner.rank != 0:
            return
        for hook in runner.hooks:
            if isinstance(hook, CheckpointHook) and '://' not in str(hook.out_dir):
                hook.file_backend = _DelayedRemoval(hook.file_backend, self.outdated.append)
        for draft in Path(runner.work_dir).glob('.*/draft.pth'):  # left by a killed run
            shutil.rmtree(draft.parent)
        stock_save = functools.partial(type(runner).save_checkpoint, runner)
        runner.save_checkpoint = functools.partial(self._save, runner, stock_save)
        if runner._resume:
            _note_saved(runner, runner._load_from)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        make_plain(checkpoint)

    def _save(
        self, runner: Runner, save: Callable, out_dir: str, filename: str, *args: Any, **kwargs: Any
    ) -> None:
        if '://' in str(out_dir):
            save(out_dir, filename, *args, **kwargs)
            return
        path = Path(out_dir, filename)
        try:
            with atomic_path(path) as draft:
                save(str(draft.parent), draft.name, *args, **kwargs)
        except OSError as error:
            raise InputError(
                f'Cannot write {path} ({error.strerror or error}). Earlier checkpoints are kept: '
                'make room on the disk, and run the same command with --resume.'
            ) from None
        _note_saved(runner, str(path))
        while self.outdated:
            if Path(old := self.outdated.pop()) != path:
                os.remove(old)


def _note_saved(runner: Runner, path: str) -> None:
    """MMEngine's own `last_ckpt` is set before the file is written."""
    runner.message_hub.update_info('saved_checkpoint', path)


class _DelayedRemoval:
    """A file backend that only notes what `CheckpointHook` removes, which it does before saving."""

    def __init__(self, backend: Any, note: Callable[[str], None]) -> None:
        self.backend, self.remove = backend, note

    def __getattr__(self, name: str) -> Any:
        return getattr(self.backend, name)
