"""Stopping the runs that would lose work or report a wrong score."""

import zipfile
from pathlib import Path
from typing import Any

from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import BaseLoop, Runner
from mmseg.registry import HOOKS

from ..datasets.mask_coding import IGNORE, MaskCoding
from ..errors import InputError
from ..models.weights import require_weights
from .runner_parts import bare_model, built_datasets


@HOOKS.register_module()
class RunGuardHook(Hook):
    """Protects checkpoints, resumes from the right one, and checks that model and data agree."""

    # Ahead of EMAHook, which reads the checkpoint and `runner._resume`.
    priority = 'VERY_HIGH'

    def before_run(self, runner: Runner) -> None:
        for dataset in built_datasets(runner):
            _check_classes(bare_model(runner.model), getattr(dataset, 'metainfo', {}))
        if not _is_starting_to_train(runner):
            return
        folder = _checkpoint_folder(runner)
        saved = _complete_checkpoints(Path(folder))
        if runner._resume and saved:
            runner._load_from = str(_latest(saved, Path(runner.work_dir)))
        elif runner._resume and '://' not in folder:  # remote storage is left to MMEngine
            # MMEngine would take `load_from`, another run's weights, for this run's progress.
            runner._resume = False
            runner.logger.info(f'{folder} has no checkpoint to resume, so this run starts afresh.')
        elif saved:
            raise InputError(
                f'{folder} holds checkpoints of an earlier run, such as {saved[-1].name}: add '
                '--resume to continue it, or --work-dir with another folder to start a new one.'
            )

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # Fine-tuning alone may start from a part of the weights.
        if _is_starting_to_train(runner) and not runner._resume:
            return
        require_weights(bare_model(runner.model), checkpoint, runner._load_from)
        trained_on = (checkpoint.get('meta', {}).get('dataset_meta') or {}).get('mask_coding')
        if trained_on:
            for dataset in built_datasets(runner):
                _check_same_meaning(trained_on, getattr(dataset, 'metainfo', {}), runner._load_from)


def _is_starting_to_train(runner: Runner) -> bool:
    """`Runner.train` alone builds the training loop before `before_run`."""
    loop = runner._train_loop
    return isinstance(loop, BaseLoop) and loop.iter == 0  # type: ignore[attr-defined]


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


def _check_classes(model: Any, metainfo: dict[str, Any]) -> None:
    if 'mask_coding' not in metainfo or not hasattr(model, 'num_classes'):
        return
    found = len(metainfo['classes'])
    # Numbered classes may lack their last few in a small data set.
    may_have_more = metainfo['mask_coding']['kind'] == 'ids' and found > 2
    if model.num_classes < found or (model.num_classes > found and not may_have_more):
        from_data = MaskCoding(**metainfo['mask_coding'])
        raise InputError(
            f'The model has num_classes={model.num_classes}, but the masks have {found} classes '
            f"({from_data}): set model.decode_head.num_classes={found}, or the data set's "
            'mask_values or ignore_index.'
        )


def _check_same_meaning(trained_on: dict[str, Any], metainfo: dict[str, Any], source: Any) -> None:
    """A folder of only 0 and 255 looks binary, even if it is from a set where 255 is "ignore"."""
    now = metainfo.get('mask_coding')
    if now and now['kind'] == 'binary' and trained_on['ignore_value'] == IGNORE and now['guessed']:
        raise InputError(
            f'{source} was trained where 255 means "ignore", and in these masks it looks like '
            "foreground: set the data set's mask_values to 'ids' or 'binary'."
        )
