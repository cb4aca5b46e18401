"""A quiet console: a progress bar and the scores. MMEngine's full log still goes to its file."""

import contextlib
import io
import logging
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.logging import MMLogger
from mmengine.runner import Runner
from mmseg.registry import RUNNERS
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ..utils.model_format import MODEL_FILE
from .closed_form_hook import FIT_NOTE
from .report import findings_of, scores_in

# Where a bar cannot be redrawn, as in a file, this many lines stand in for it.
LINES = 10
LOSS_WINDOW = 50


@RUNNERS.register_module()
class QuietRunner(Runner):
    """MMEngine's `Runner`, with a `ConsoleHook` in place of its log on the console.

    A hook alone would come too late: `Runner.__init__` prints the environment and the config.
    """

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.setLevel(max(handler.level, logging.WARNING))
                handler.addFilter(_concerns_the_user)
        return logger

    def register_hooks(self, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings('ignore', 'The draw is False')  # true unless --show-dir
            super().register_hooks(*args, **kwargs)
        self._console_hook = ConsoleHook()
        self.register_hook(self._console_hook)

    def build_evaluator(self, *args: Any, **kwargs: Any) -> Any:
        evaluator = super().build_evaluator(*args, **kwargs)
        for metric in evaluator.metrics:
            if type(metric).__name__ == 'CocoMetric':  # pycocotools prints 50 lines each time
                metric.compute_metrics = partial(_without_printing, metric.compute_metrics)
        return evaluator

    def train(self) -> Any:
        with self._console_hook.bar:
            return super().train()

    def test(self) -> dict:
        with self._console_hook.bar:
            return super().test()


def _without_printing(function: Any, *args: Any) -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        return function(*args)


def _concerns_the_user(record: logging.LogRecord) -> bool:
    """MMEngine warns every run of its own deprecations, and of each frozen parameter."""
    return not any(words in record.getMessage() for words in ('deprecated', 'requires_grad=False'))


class ConsoleHook(Hook):
    """Shows a progress bar with the time left, the scores, and the table of classes."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), 'left'
        self.bar = Progress(
            '{task.description}',
            *columns,
            '{task.fields[note]}',
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_interactive,
        )

    @master_only
    def before_train(self, runner: Runner) -> None:
        self._console.print(f'The full log is in {runner.logger.log_file}')
        self._start('Training', runner.iter, runner.max_iters)

    @master_only
    def before_train_epoch(self, runner: Runner) -> None:
        if note := runner.message_hub.get_info(FIT_NOTE):
            self._console.print(note)

    @master_only
    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        loss = runner.message_hub.get_scalar('train/loss').mean(LOSS_WINDOW)
        self._advance(f'loss {loss:.3f}')

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        self._console.print(f'Validation at step {runner.iter}: {_listed(metrics)}')

    @master_only
    def before_test(self, runner: Runner) -> None:
        self._start('Testing', 0, len(runner.test_dataloader))

    @master_only
    def after_test_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._advance('')

    @master_only
    def after_test_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        if findings := findings_of(runner.test_evaluator):
            self._console.print(f'\n{findings.classes}\n')
        self._console.print(f'Test: {_listed(metrics)}')

    @master_only
    def after_run(self, runner: Runner) -> None:
        if runner._train_loop is None or isinstance(runner._train_loop, dict):  # a test by itself
            results = {'report': Path(runner.log_dir, 'report.html')}
        else:
            names = {'model': MODEL_FILE, 'report': 'report.html'}
            results = {kind: Path(runner.work_dir, name) for kind, name in names.items()}
        for kind, path in results.items():
            if path.exists():
                self._console.print(f'The {kind} is in {path}')

    def _start(self, description: str, done: int, total: int) -> None:
        for task in self.bar.task_ids:
            self.bar.remove_task(task)
        self.bar.add_task(description, total=total, completed=done, note='')

    def _advance(self, note: str) -> None:
        [task] = self.bar.tasks
        self.bar.update(task.id, advance=1, note=note)
        done, total = int(task.completed), int(task.total or 1)
        if self.bar.disable and note and done * LINES // total > (done - 1) * LINES // total:
            minutes, seconds = divmod(int(task.time_remaining or 0), 60)
            self._console.print(f'Step {done}/{total}, {minutes}:{seconds:02} left, {note}')


def _listed(metrics: dict[str, float] | None) -> str:
    scores = ', '.join(f'{name} {value:.3f}' for name, value in scores_in(metrics).items())
    return scores or 'nothing was detected'
