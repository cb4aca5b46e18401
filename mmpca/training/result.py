"""What a run has given: its files and its scores."""

from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Literal

from mmengine.dist import broadcast_object_list
from mmengine.evaluator import Evaluator
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import nn

from ..evaluation.headline import CLASS_IOU, Headline, headline_of, meaning_of
from ..evaluation.shape_metric import Findings, FindingsOnly, ShapeIoUMetric
from ..utils.errors import InputError

Scores = dict[str, float]
Split = Literal['validation', 'test']

# In the message hub, which checkpoints keep.
HISTORY = 'validation_history'
# Up to these, Cohen's kappa and the average precision show no more than chance.
CHANCE_KAPPA, CHANCE_PRECISION = 0.05, 0.005
# A shorter run may be only a try-out.
STEPS_TO_LEARN = 500


@dataclass(frozen=True)
class Evaluation:
    """One pass over a split. `step` is None if the weights were not trained in this run."""

    split: Split
    step: int | None
    scores: Scores
    findings: Findings | None = field(repr=False)

    @property
    def headline(self) -> Headline | None:
        class_iou = self.findings.classes.class_iou if self.findings else None
        found = {} if class_iou is None else {CLASS_IOU: class_iou}
        return headline_of(self.scores | found, self._is_binary)

    @property
    def beats_chance(self) -> bool | None:
        """None if these images cannot tell."""
        if self.findings:
            kappa = self.findings.classes.kappa
            return None if kappa is None else kappa > CHANCE_KAPPA
        return self.headline.value > CHANCE_PRECISION if self.headline else None

    def meaning_of(self, key: str) -> str:
        return meaning_of(key, self._is_binary)

    @property
    def _is_binary(self) -> bool:
        return self.findings is not None and len(self.findings.classes.names) <= 2


@dataclass
class RunResult:
    """Of training or of a test. A file that the run did not write is None.

    Attributes:
        checkpoint: The latest one, from which the run would resume.
        weights: The file whose weights the run loaded.
        steps: How many it trained for. None for a test by itself.
        kept_step: The step of the weights that were kept, if they are not the final ones.
        history: The step and the scores of each validation.
    """

    work_dir: Path
    model_file: Path | None = None
    report: Path | None = None
    checkpoint: str | None = None
    weights: str | None = None
    steps: int | None = None
    kept_step: int | None = None
    history: list[tuple[int, Scores]] = field(default_factory=list, repr=False)
    validation: Evaluation | None = None
    test: Evaluation | None = None

    @property
    def evaluation(self) -> Evaluation | None:
        """The test, or without one the validation."""
        return self.test or self.validation

    @property
    def scores(self) -> Scores:
        return self.evaluation.scores if self.evaluation else {}

    @property
    def headline(self) -> Headline | None:
        return self.evaluation.headline if self.evaluation else None


class ResultHook(Hook):
    """Fills in the result, ahead of the hooks that read it."""

    priority = 'HIGHEST'

    def __init__(self, result: RunResult) -> None:
        self.result = result
        self._is_training = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self.result.weights = runner._load_from

    def before_train(self, runner: Runner) -> None:
        self.result.history = [tuple(each) for each in runner.message_hub.get_info(HISTORY, [])]
        self._is_training = True

    def after_train(self, runner: Runner) -> None:
        self.result.steps, self._is_training = runner.iter, False

    def after_val_epoch(self, runner: Runner, metrics: Scores | None = None) -> None:
        self.result.validation = self._evaluation('validation', runner, metrics)
        if self._is_training:
            self.result.history.append((runner.iter, self.result.validation.scores))
            runner.message_hub.update_info(HISTORY, list(self.result.history))

    def after_test_epoch(self, runner: Runner, metrics: Scores | None = None) -> None:
        self.result.test = self._evaluation('test', runner, metrics)

    def _evaluation(self, split: Split, runner: Runner, metrics: Scores | None) -> Evaluation:
        evaluator = runner.test_evaluator if split == 'test' else runner.val_evaluator
        ours = [each.findings for each in evaluator.metrics if isinstance(each, ShapeIoUMetric)]
        findings = ours[:1] or [None]
        broadcast_object_list(findings)  # all processes must draw the same conclusions
        step = runner.iter if self._is_training else self.result.kept_step or self.result.steps
        return Evaluation(split, step, _scores_in(metrics or {}, evaluator), findings[0])


def result_of(runner: Runner) -> RunResult:
    """It is filled in as the run goes on. Ask a `Runner` that is not ours before it starts."""
    for hook in runner.hooks:
        if isinstance(hook, ResultHook):
            return hook.result
    result = RunResult(Path(runner.work_dir))
    runner._hooks = [ResultHook(result), *runner.hooks]  # the old list may be being walked
    return result


def score_final_weights(runner: Runner, test: bool) -> None:
    """After training: on the test split if `test` is set and there is one, else by validation."""
    result = result_of(runner)
    result.steps = runner.iter
    if result.validation and result.validation.step != (result.kept_step or result.steps):
        result.validation = None
    if test and runner._test_loop is not None:
        runner.test_loop.run()
    elif result.history and result.validation is None:
        runner.val_loop.run()


def require_learning(runner: Runner) -> None:
    """Fail a run that is no better than chance on every split that can tell."""
    result = result_of(runner)
    judges = [e for e in (result.validation, result.test) if e and e.beats_chance is not None]
    if not judges or any(each.beats_chance for each in judges):
        return
    finding = f'The model has learnt nothing: on the {judges[-1].split} split it is no better than '
    finding += f'chance ({judges[-1].headline}).'
    if runner.iter < STEPS_TO_LEARN:
        runner.logger.warning(f'{finding} A run of {runner.iter} steps may be too short.')
        return
    raise InputError(
        f'{finding} Look at the masks with `mmpca check`, and if they fit their images, train '
        f'with more steps or a lower learning rate. The files of this run are in {result.work_dir}.'
    )


def add_findings_metric(evaluator: Evaluator, model: nn.Module) -> None:
    """Add our metric beside MMSeg's `IoUMetric`, which keeps nothing about any single image."""
    upstream = [each for each in evaluator.metrics if type(each).__name__ == 'IoUMetric']
    has_ours = any(isinstance(each, ShapeIoUMetric) for each in evaluator.metrics)
    fits_a_byte = getattr(model, 'num_classes', 256) < 256
    if upstream and not upstream[0].format_only and fits_a_byte and not has_ours:
        evaluator.metrics.append(FindingsOnly(ignore_index=upstream[0].ignore_index))


def _scores_in(metrics: Scores, evaluator: Evaluator) -> Scores:
    """Less the timings, and CocoMetric's −1 for a size of object that the data lacks."""
    scores = {
        name: float(value)
        for name, value in metrics.items()
        if isinstance(value, Real) and value != -1 and not name.endswith('time')
    }
    for metric in evaluator.metrics:
        # It gives no score at all if nothing is detected.
        if type(metric).__name__ == 'CocoMetric' and not metric.format_only and not metrics:
            scores |= {f'coco/{kind}_mAP': 0.0 for kind in metric.metrics}
    return scores
