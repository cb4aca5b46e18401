"""Writing `report.html` when training or a test ends."""

import math
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...datasets.samples import Data
from ...engine.explanation import has_coefficients
from ...engine.predictor import load
from ...evaluation.headline import Headline, headline_of
from ...evaluation.shape_metric import Findings
from ...utils.choices import choices_of
from ...utils.config_parts import InputKind, input_kind, is_for_mmdet
from ...utils.errors import InputError
from ...visualization.layers import Legend
from ...visualization.pages import command_line, explain_command
from ...visualization.report import Curve, Report
from ...visualization.scenes import PAGE_BYTES, Scene, cards_of
from ...visualization.suspects import LabelCheck, SuspectList
from ..examples import predict_again
from ..result import Evaluation, RunResult, result_of, score_final_weights
from ..runner_parts import bare_model
from .closed_form import FIT_NOTE

WORST_IMAGES, SUSPECTS = 6, 4
# The search for suspect annotations may take this share of the run's time, or else so many seconds.
CHECK_SHARE, CHECK_SECONDS = 0.05, 20


@HOOKS.register_module()
class ReportHook(Hook):
    """Writes one page with the scores, the worst images, suspect annotations and the plan.

    Training writes it into the work folder, and a test by itself beside its log.

    Args:
        test_after_training: Score the final weights on the test split, and report on that.
    """

    # After the best weights are restored and the model is saved.
    priority = 'LOWEST'

    def __init__(self, test_after_training: bool = False) -> None:
        self.test_after_training = test_after_training

    def before_run(self, runner: Runner) -> None:
        self._start = time.monotonic()
        result_of(runner)  # a Runner that is not ours starts to keep one only when asked

    def after_train(self, runner: Runner) -> None:
        score_final_weights(runner, test=self.test_after_training)

    def after_run(self, runner: Runner) -> None:
        result = result_of(runner)
        if runner.rank or (result.steps is None and result.test is None):
            return
        report = Report(
            title=result.work_dir.resolve().name,
            note=_note(runner, result),
            curves=_curves(runner, result),
            choices=choices_of(runner.cfg),
            config=runner.cfg.pretty_text,
        )
        if evaluation := result.evaluation:
            report.split, report.headline = evaluation.split, evaluation.headline
            report.scores = _other_scores(evaluation)
            # With no steps, the search would take as long as the fit, which names its worst image.
            if report.choices and evaluation.beats_chance and result.steps != 0:
                seconds = max(CHECK_SHARE * (time.monotonic() - self._start), CHECK_SECONDS)
                report.suspects = _suspects(runner, result, seconds)
            if findings := evaluation.findings:
                report.classes, report.images = findings.classes, len(findings.per_image)
                report.object_errors = findings.object_errors
                report.colours = _legend(findings).colours
                spent = sum(card.nbytes for card in report.suspects.cards) if report.suspects else 0
                count = min(WORST_IMAGES, report.images)
                report.worst = cards_of(
                    _worst(runner, evaluation, findings), count, PAGE_BYTES - spent
                )
        path = Path(runner.log_dir if result.steps is None else runner.work_dir, 'report.html')
        report.write(path)
        result.report = path
        runner.logger.info(f'The report is in {path}')


def _legend(findings: Findings) -> Legend:
    return Legend(findings.classes.names, findings.palette, findings.ignore_index)


def _note(runner: Runner, result: RunResult) -> str:
    if result.steps is None:
        return f'Weights: {result.weights}'
    if not result.steps and (fitted := runner.message_hub.get_info(FIT_NOTE)):
        return fitted
    kept = f' The weights of step {result.kept_step} were clearly the best, and were kept.'
    return f'Trained for {result.steps} steps.{kept if result.kept_step else ""}'


def _other_scores(evaluation: Evaluation) -> list[Headline]:
    leading = evaluation.headline and evaluation.headline.key
    scores = evaluation.scores.items()
    return [Headline(k, value, evaluation.meaning_of(k)) for k, value in scores if k != leading]


def _curves(runner: Runner, result: RunResult) -> dict[str, Curve]:
    curves: dict[str, list[tuple[float, float]]] = {}
    if result.steps and 'train/loss' in runner.message_hub.log_scalars:
        losses, _ = runner.message_hub.get_scalar('train/loss').data
        curves['Training loss'] = list(enumerate(losses.tolist(), runner.iter - len(losses) + 1))
    for step, scores in result.history:
        headline = headline_of(scores)
        if (key := headline.key if headline else 'mIoU') in scores:
            curves.setdefault(f'Validation {key}', []).append((step, scores[key]))
    return dict(curves)


def _worst(runner: Runner, evaluation: Evaluation, findings: Findings) -> Iterator[Scene]:
    result, legend = result_of(runner), _legend(findings)
    loop = runner.test_loop if evaluation.split == 'test' else runner.val_loop
    model = result.weights if result.steps is None else result.model_file
    can_explain = str(model).endswith('.safetensors') and has_coefficients(bare_model(runner.model))
    key = 'ObjectAccuracy@0.5' if findings.object_errors else 'IoU'
    for index in _worst_indices(findings, key):
        example, image = predict_again(runner, loop, index), findings.per_image[index]
        errors = ', '.join(f'{n} {kind}' for kind, n in image.object_errors.items() if n)
        yield Scene(
            example.name,
            example.image,
            legend.layers(example.truth, example.predicted, example.confidence, example.objects),
            f'{key} {image.scores[key]:.3f} in this image{errors and f": {errors}"}.',
            explain_command([str(model)], example.path, example.folder)
            if can_explain and example.path
            else '',
        )


def _worst_indices(findings: Findings, key: str) -> list[int]:
    """By score, and then by wrong pixels. For each error of objects, one image has the most."""
    images = findings.per_image

    def rank(index: int) -> tuple[float, int]:
        wrong = sum(count for true, seen, count in images[index].pairs if true != seen)
        return images[index].scores[key], -wrong

    ranked = sorted(
        (n for n in range(len(images)) if not math.isnan(images[n].scores['IoU'])), key=rank
    )
    leaders = [
        max(ranked, key=lambda index: images[index].object_errors[kind])
        for kind in findings.object_errors
        if ranked
    ]
    return sorted(list(dict.fromkeys(leaders + ranked))[:WORST_IMAGES], key=rank)


def _suspects(runner: Runner, result: RunResult, seconds: float) -> SuspectList | None:
    """Among as many training images, in a random order, as there is time for."""
    if not result.model_file or is_for_mmdet(runner.cfg):
        return None
    data = getattr(runner.train_dataloader.dataset, 'data', None)
    if not isinstance(data, Data) or input_kind(runner.cfg) is not InputKind.IMAGE:
        return None
    device = next(runner.model.parameters()).device
    shuffled = (data.train[n] for n in np.random.default_rng(0).permutation(len(data.train)))
    try:
        check = LabelCheck(load(result.model_file, str(device)), data, result.model_file)
        deadline = time.monotonic() + seconds
        ranked = check.rank(takewhile(lambda _: time.monotonic() < deadline, shuffled))
    except InputError as error:  # one odd image must not cost a finished run its report
        runner.logger.warning(f'The report lists no suspect annotations. {error}')
        return None
    command = command_line('mmpca', 'check', data.root, '--model', result.model_file)
    return check.listed(ranked, SUSPECTS, PAGE_BYTES // 3)._replace(command=command)
