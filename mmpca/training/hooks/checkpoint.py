"""Checkpoints of plain data, of which an old one is removed only once the new one is saved."""

import os
import shutil
from pathlib import Path

import torch
from mmengine import hooks
from mmengine.fileio import LocalBackend
from mmengine.runner import Runner

from ...compat.plain_data import make_plain


class CheckpointHook(hooks.CheckpointHook):
    """MMEngine's hook removes before it saves, so a full disk could leave no checkpoint at all."""

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        if runner.rank == 0 and '://' not in str(self.out_dir):
            self.file_backend = _LateRemoval()
            for draft in Path(self.out_dir).glob('.*/draft.pth'):  # left by a killed run
                shutil.rmtree(draft.parent)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        make_plain(checkpoint)
        # EMAHook leaves its tensors on the device, and another machine may have none.
        for weights in (checkpoint['state_dict'], checkpoint.get('ema_state_dict', {})):
            weights.update({k: v.cpu() for k, v in weights.items() if torch.is_tensor(v)})

    def _save_checkpoint(self, runner: Runner) -> None:
        super()._save_checkpoint(runner)
        self._remove_outdated()

    def _save_best_checkpoint(self, runner: Runner, metrics: dict[str, float]) -> None:
        super()._save_best_checkpoint(runner, metrics)
        self._remove_outdated()

    def _remove_outdated(self) -> None:
        if isinstance(backend := getattr(self, 'file_backend', None), _LateRemoval):
            backend.finish()


class _LateRemoval(LocalBackend):
    def __init__(self) -> None:
        self._outdated: dict[str | Path, int] = {}

    def remove(self, filepath: str | Path) -> None:
        self._outdated[filepath] = os.stat(filepath).st_ino

    def finish(self) -> None:
        while self._outdated:
            path, inode = self._outdated.popitem()
            if os.stat(path).st_ino == inode:  # or else a new file has taken its name
                os.remove(path)
