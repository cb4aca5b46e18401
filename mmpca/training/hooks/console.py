"""A quiet console: a progress bar and the scores. MMEngine's full log still goes to its file."""

import contextlib
import io
import logging
import time

from mmengine.dist import master_only
from mmengine.evaluator import Evaluator
from mmengine.hooks import Hook
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from ...utils.progress import Bar, progress_bar
from ..result import Evaluation, result_of
from .closed_form import FIT_NOTE

# Where a bar cannot be redrawn, as in a file, this many lines stand in for it.
LINES = 10
LOSS_WINDOW = 50


class ConsoleHook(Hook):
    """Shows a progress bar with the time left, the scores, and the table of classes."""

    # After the hooks whose files it names.
    priority = 'LOWEST'
    _bar: Bar | None = None

    @master_only
    def before_run(self, runner: Runner) -> None:
        _say(f'The full log is in {runner.logger.log_file}')

    @master_only
    def before_train(self, runner: Runner) -> None:
        if note := runner.message_hub.get_info(FIT_NOTE):
            _say(note)
        self._bar = progress_bar('Training', runner.max_iters, runner.iter)
        self._first_step, self._start = runner.iter, time.monotonic()

    def after_train_iter(self, runner: Runner, *args: object, **kwargs: object) -> None:
        if self._bar is None:
            return
        done, total = runner.iter + 1, runner.max_iters
        loss = f'loss {runner.message_hub.get_scalar("train/loss").mean(LOSS_WINDOW):.3f}'
        self._bar.set_postfix_str(loss, refresh=False)
        self._bar.update()
        if self._bar.disable and done * LINES // total > (done - 1) * LINES // total:
            left = (time.monotonic() - self._start) / (done - self._first_step) * (total - done)
            _say(f'Step {done}/{total}, {Bar.format_interval(left)} left, {loss}')

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        if evaluation := result_of(runner).validation:
            step = '' if evaluation.step is None else f' at step {evaluation.step}'
            _say(f'Validation{step}: {evaluation.headline or _without_headline(evaluation)}')

    @master_only
    def before_test(self, runner: Runner) -> None:
        self.close()
        self._bar = progress_bar('Testing', len(runner.test_dataloader))

    def after_test_iter(self, runner: Runner, *args: object, **kwargs: object) -> None:
        if self._bar is not None:
            self._bar.update()

    @master_only
    def after_run(self, runner: Runner) -> None:
        self.close()
        result = result_of(runner)
        if result.kept_step:
            _say(f'The weights of step {result.kept_step} were clearly the best, and are kept.')
        if result.evaluation:
            _say(f'\n{_summary(result.evaluation)}\n')
        for kind, path in (('model', result.model_file), ('report', result.report)):
            if path:
                _say(f'The {kind} is in {path}')

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class QuietEvaluator(Evaluator):
    """pycocotools prints 50 lines for each evaluation."""

    def evaluate(self, size: int) -> dict:
        with contextlib.redirect_stdout(io.StringIO()):
            return super().evaluate(size)


def keep_off_console(logger: MMLogger) -> None:
    """All but the warnings that a user can act on."""
    for handler in logger.handlers:
        if not isinstance(handler, logging.FileHandler):
            handler.setLevel(max(handler.level, logging.WARNING))
            handler.addFilter(_concerns_the_user)


def _concerns_the_user(record: logging.LogRecord) -> bool:
    """MMEngine warns of its deprecations, each frozen parameter, and a skip that costs nothing."""
    noise = ('deprecated', 'requires_grad=False', 'Advance dataloader')
    return not any(words in record.getMessage() for words in noise)


def _summary(evaluation: Evaluation) -> str:
    """The table of classes, the headline, and then each other score with its meaning."""
    headline = evaluation.headline
    lines = [f'{evaluation.findings.classes}\n'] if evaluation.findings else []
    leading = f'{headline} ({headline.meaning})' if headline else _without_headline(evaluation)
    lines.append(f'{evaluation.split.capitalize()}: {leading}')
    others = [key for key in evaluation.scores if not headline or key != headline.key]
    width = max(map(len, others), default=0)
    for key in others:
        lines.append(f'  {key:{width}}  {evaluation.scores[key]:.3f}  {evaluation.meaning_of(key)}')
    if errors := evaluation.findings and evaluation.findings.object_errors:
        lines.append(f'Objects: {", ".join(f"{count} {kind}" for kind, count in errors.items())}')
    return '\n'.join(line.rstrip(' ') for line in lines)


def _without_headline(evaluation: Evaluation) -> str:
    if evaluation.findings:
        return 'these masks hold no object, so they cannot show whether the model finds any'
    return ', '.join(f'{name} {value:.3f}' for name, value in evaluation.scores.items())


def _say(text: str) -> None:
    with Bar.external_write_mode():
        print(text, flush=True)
