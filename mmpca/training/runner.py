"""MMEngine's `Runner`, made safe: it loses no work, repeats exactly and reports no wrong score."""

import copy
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

import torch
from mmengine.config import ConfigDict
from mmengine.evaluator import Evaluator
from mmengine.hooks import Hook
from mmengine.logging import MMLogger
from mmengine.model import is_model_wrapper, revert_sync_batchnorm
from mmengine.optim import OptimWrapper, OptimWrapperDict
from mmengine.runner import BaseLoop, Runner
from mmengine.visualization import Visualizer
from mmseg.registry import RUNNERS
from torch import nn
from torch.utils.data import DataLoader

from ..compat import distributed
from ..utils.atomic import atomic_path
from ..utils.config_parts import Part, is_for_mmdet, type_name
from ..utils.devices import choose_device
from ..utils.errors import InputError
from . import batches, optim, work_folder
from .hooks.checkpoint import CheckpointHook
from .hooks.console import ConsoleHook, QuietEvaluator, keep_off_console
from .hooks.divergence import DivergenceHook
from .hooks.guard import RunGuardHook
from .hooks.model_file import ModelFileHook
from .hooks.pictures import PreviewHook
from .hooks.precision import PrecisionHook
from .hooks.report import ReportHook
from .hooks.resume import ResumeHook
from .hooks.round_trip import RoundTripHook
from .result import RunResult, add_findings_metric, require_learning, result_of
from .runner_parts import bare_model
from .seeded_batches import has_indexed_batches

# Beside MMEngine's. A config drops one as it drops those: `default_hooks = dict(report=None)`.
DEFAULT_HOOKS: dict[str, type[Hook]] = {
    'guard': RunGuardHook,
    'divergence': DivergenceHook,
    'previews': PreviewHook,
    'resume': ResumeHook,
    'round_trip': RoundTripHook,
    'model_file': ModelFileHook,
    'report': ReportHook,
}
_runs_in_second: Counter[str] = Counter()


@RUNNERS.register_module()
class GuardedRunner(Runner):
    """The `Runner` of every config that uses mmpca. docs/training.md lists what it adds.

    Example:
        runner = GuardedRunner.from_cfg(config, device='cpu')
        runner.train()
        print(runner.result.model_file, runner.result.scores)
    """

    quiet = False
    _train_dataloader: DataLoader | Part

    @classmethod
    def from_cfg(cls, cfg: Any, device: str | torch.device | None = None) -> 'GuardedRunner':
        """`device` replaces the config's own `device`. The default is CUDA, or else the CPU."""
        if device is not None:
            cfg = copy.deepcopy(cfg)
            cfg['device'] = str(device)
        return super().from_cfg(cfg)  # type: ignore[return-value]

    @property
    def result(self) -> RunResult:
        return result_of(self)

    def train(self) -> nn.Module:
        with self._running(), work_folder.locked(self.work_dir) if not self.rank else nullcontext():
            self._choose_start()
            try:
                model = super().train()
            except KeyboardInterrupt:
                raise KeyboardInterrupt(self._how_to_resume()) from None
            require_learning(self)
        return model

    def val(self) -> dict:
        with self._scoring():
            return super().val()

    def test(self) -> dict:
        with self._scoring():
            return super().test()

    def resume(
        self,
        filename: str,
        resume_optimizer: bool = True,
        resume_param_scheduler: bool = True,
        map_location: str | Callable = 'cpu',  # MMEngine's default is the device that it would pick
    ) -> None:
        super().resume(filename, resume_optimizer, resume_param_scheduler, map_location)

    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        """The file appears whole or not at all."""
        if self.rank or '://' in str(out_dir):
            super().save_checkpoint(out_dir, filename, *args, **kwargs)
            return
        path = Path(out_dir, filename)
        try:
            with atomic_path(path) as draft:
                super().save_checkpoint(str(draft.parent), draft.name, *args, **kwargs)
        except OSError as error:
            raise InputError(
                f'Cannot write {path} ({error.strerror or error}). Earlier checkpoints are kept: '
                'make room on the disk, and run the same command with --resume.'
            ) from None
        self.result.checkpoint = str(path)

    def dump_config(self) -> None:
        """Not yet: a test or a refused run must not replace the config of the folder's own run."""

    def setup_env(self, env_cfg: dict) -> None:
        device = choose_device(self.cfg.get('device'))
        if device.type == 'mps' and is_for_mmdet(self.cfg):
            raise InputError("MMDet's models do not run on MPS: use the device cpu.")
        if self.distributed and device.type == 'cpu':
            distributed.join_processes(self.launcher, device, **env_cfg.get('dist_cfg', {}))
        super().setup_env(env_cfg)
        # The launcher has given each process a GPU of its own by now.
        self.device = choose_device(device.type) if self.distributed else device
        # The time names the log folder, and the logger, scope and message hub in this process.
        _runs_in_second[self.timestamp] += 1
        if (number := _runs_in_second[self.timestamp]) > 1:
            self._timestamp += f'_{number}'

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        MMLogger.get_current_instance()  # makes one to return to when the run has ended
        logger = super().build_logger(*args, **kwargs)
        if self.quiet:
            keep_off_console(logger)
        return logger

    def build_visualizer(self, visualizer: Visualizer | Part | None = None) -> Visualizer:
        if isinstance(visualizer, dict):  # by its usual name, it would be an earlier run's
            visualizer = dict(visualizer, name=self.experiment_name)
        return super().build_visualizer(visualizer)

    def build_model(self, model: nn.Module | Part) -> nn.Module:
        built = super().build_model(model)
        batches.pad_to_largest(getattr(bare_model(built), 'data_preprocessor', None))
        return built

    def wrap_model(self, model_wrapper_cfg: Part | None, model: nn.Module) -> nn.Module:
        if is_model_wrapper(model):
            return super().wrap_model(model_wrapper_cfg, model)
        if not self.distributed:
            return revert_sync_batchnorm(model.to(self.device))
        find_unused = self.cfg.get('find_unused_parameters', False)
        if not find_unused:
            distributed.give_all_features_gradients(model)
        if self.device.type == 'cpu' and not model_wrapper_cfg:
            return distributed.wrap_for_cpu(model, find_unused)
        return super().wrap_model(model_wrapper_cfg, model)

    def register_hooks(
        self,
        default_hooks: dict[str, Hook | Part] | None = None,
        custom_hooks: list[Hook | Part] | None = None,
    ) -> None:
        given = dict(default_hooks or {})
        dropped = [name for name in DEFAULT_HOOKS if given.get(name, True) is None]
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'The draw is False')  # true unless --show-dir
            super().register_hooks({k: given[k] for k in given if k not in dropped}, custom_hooks)
        for name, kind in DEFAULT_HOOKS.items():
            if name not in dropped and not any(isinstance(hook, kind) for hook in self.hooks):
                self.register_hook(kind())
        self.register_hook(work_folder.SaveConfigHook())
        if self.quiet:
            self.register_hook(ConsoleHook())
        result_of(self)

    def register_hook(self, hook: Hook | Part, priority: Any = None) -> None:
        super().register_hook(_with_our(CheckpointHook, hook), priority)

    def build_optim_wrapper(self, optim_wrapper: Any) -> OptimWrapper | OptimWrapperDict:
        if isinstance(optim_wrapper, dict) and 'optimizer' in optim_wrapper:
            # The optimiser would keep its groups in ConfigDicts, whose look-ups are slow.
            optim_wrapper = ConfigDict(optim_wrapper).to_dict()
            dtypes = [h.dtype_on(self.device) for h in self.hooks if isinstance(h, PrecisionHook)]
            if torch.float16 in dtypes:
                optim_wrapper = optim.with_loss_scale(optim_wrapper, self.device)
            if self.cfg.get('compile') not in (None, False):
                optim_wrapper = optim.with_uncompiled_step(optim_wrapper)
        return super().build_optim_wrapper(optim_wrapper)

    def build_train_loop(self, loop: BaseLoop | Part) -> BaseLoop:
        """A loop over iterations would start workers at once, on batches not yet seeded."""
        if isinstance(loop, BaseLoop):
            return loop
        unlike_ranks = self._randomness_cfg.get('diff_rank_seed', False)
        loader = self.build_dataloader(self._train_dataloader, self.seed, unlike_ranks)
        self._train_dataloader, workers = loader, loader.num_workers
        if has_indexed_batches(loader):
            loader.num_workers = 0
        try:
            return super().build_train_loop(loop)
        finally:
            loader.num_workers = workers

    def build_val_loop(self, loop: BaseLoop | Part) -> BaseLoop:
        return super().build_val_loop(_with_our(batches.ValLoop, loop, is_default=True))

    def build_test_loop(self, loop: BaseLoop | Part) -> BaseLoop:
        return super().build_test_loop(_with_our(batches.TestLoop, loop, is_default=True))

    def build_evaluator(self, evaluator: Evaluator | Part | list) -> Evaluator:
        built = super().build_evaluator(evaluator)
        add_findings_metric(built, bare_model(self.model))
        return QuietEvaluator(built.metrics) if self.quiet and type(built) is Evaluator else built

    def _choose_start(self) -> None:
        if isinstance(self._train_loop, BaseLoop) and self.iter > 0:  # by a call of `resume`
            return
        # MMDet's script sets both only for `--resume FILE`, which says where to resume from.
        if not (self._resume and self._load_from and is_for_mmdet(self.cfg)):
            work_folder.choose_start(self)
        self.result.checkpoint = self._load_from if self._resume else None

    def _how_to_resume(self) -> str:
        if self.result.model_file:
            return f'Stopped after training. The model is in {self.result.model_file}'
        if self.result.checkpoint is None:
            return 'Stopped before the first checkpoint. The same command starts the run again.'
        return (
            f'Stopped. To go on from {self.result.checkpoint}, run the same command with --resume '
            '(in Python, resume=True).'
        )

    @contextmanager
    def _scoring(self) -> Iterator[None]:
        if self._load_from:
            self._resume = False  # scoring needs the weights alone
        with self._running():
            yield

    @contextmanager
    def _running(self) -> Iterator[None]:
        """MMEngine's "current" logger and so on are the last that were made, of whichever run."""
        for part in (self.logger, self.message_hub, self.default_scope, self.visualizer):
            _move(part, 'last')
        try:
            yield
        finally:
            for hook in self.hooks:
                if isinstance(hook, ConsoleHook):
                    hook.close()
            _move(self.logger, 'first')
            for handler in self.logger.handlers:
                handler.close()  # a log file opens again if it is written to


@RUNNERS.register_module()
class QuietRunner(GuardedRunner):
    """Shows a progress bar and the scores. MMEngine's log goes only to its file."""

    quiet = True


def _with_our(kind: type, part: Any, is_default: bool = False) -> Any:
    """A config that names MMEngine's class gets our subclass of the same name."""
    names = (kind.__name__, '') if is_default else (kind.__name__,)
    return dict(part, type=kind) if isinstance(part, dict) and type_name(part) in names else part


def _move(part: Any, place: Literal['first', 'last']) -> None:
    """Among the instances of its class in this process, of which the last is the current one."""
    if part is not None:
        instances = (Visualizer if isinstance(part, Visualizer) else type(part))._instance_dict
        instances[part.instance_name] = part
        instances.move_to_end(part.instance_name, last=place == 'last')
