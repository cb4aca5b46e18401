"""Writing `report.html` when training or a test ends."""

from numbers import Real
from pathlib import Path
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..evaluation.shape_metric import Findings, FindingsOnly, ShapeIoUMetric
from ..models import PCADecodeHead
from ..models.gated_head import GatedPCAHead
from ..utils.choices import choices_in
from ..utils.model_format import MODEL_FILE
from .best_weights import BEST_STEP
from .closed_form_hook import FIT_NOTE
from .runner_parts import bare_model

# In the message hub, which checkpoints keep: the step and the scores of each validation.
HISTORY = 'validation_history'
# The first of these that validation gives is drawn.
CURVE_SCORES = ('mIoU', 'IoU', 'coco/segm_mAP', 'coco/bbox_mAP')


@HOOKS.register_module()
class ReportHook(Hook):
    """Writes one page with the plan, the curves, each class's scores and the worst images.

    Training writes it into the work folder, and a test by itself beside its log.

    Args:
        test_after_training: Score the final weights on the test split, and report on that.
    """

    # After the best weights are restored and the model is saved.
    priority = 'LOWEST'

    def __init__(self, test_after_training: bool = False) -> None:
        self.test_after_training = test_after_training
        self._has_trained = False
        self._last_validated: int | None = None

    def before_val(self, runner: Runner) -> None:
        _collect_findings(runner, runner.val_evaluator)

    def before_test(self, runner: Runner) -> None:
        _collect_findings(runner, runner.test_evaluator)

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        history = [*runner.message_hub.get_info(HISTORY, []), [runner.iter, scores_in(metrics)]]
        runner.message_hub.update_info(HISTORY, history)
        self._last_validated = runner.iter

    def after_train(self, runner: Runner) -> None:
        self._has_trained = True
        if self.test_after_training and runner._test_loop is not None:
            runner.test_loop.run()
            return
        history = runner.message_hub.get_info(HISTORY, [])
        if not history:
            self._write(runner, '', {}, None)
            return
        step = runner.message_hub.get_info(BEST_STEP, history[-1][0])
        if step != self._last_validated:
            runner.val_loop.run()  # the findings are of other weights
            runner.message_hub.update_info(HISTORY, history)
        findings = findings_of(runner.val_evaluator)
        self._write(runner, 'validation split', dict(history).get(step, {}), findings)

    def after_test_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        self._write(runner, 'test split', scores_in(metrics), findings_of(runner.test_evaluator))

    def _write(
        self, runner: Runner, split: str, scores: dict[str, float], findings: Findings | None
    ) -> None:
        if runner.rank:
            return
        from ..visualization.report import Report  # Jinja is slow to import

        model = Path(runner.work_dir, MODEL_FILE)
        source = model if self._has_trained else Path(runner._load_from or '')
        head = getattr(bare_model(runner.model), 'decode_head', None)
        can_explain = source.suffix == '.safetensors' and source.is_file()
        can_explain &= isinstance(head, PCADecodeHead) and not isinstance(head, GatedPCAHead)
        report = Report(
            title=Path(runner.work_dir).name,
            split=split,
            notes=[_training_note(runner) if self._has_trained else f'Weights: {source}'],
            scores=scores,
            findings=findings,
            choices=choices_in(runner.cfg.text or ''),
            curves=_curves(runner) if self._has_trained else {},
            explain=['mmpca', 'explain', str(source)] if can_explain else [],
            config=runner.cfg.pretty_text,
        )
        path = Path(runner.work_dir if self._has_trained else runner.log_dir, 'report.html')
        report.write(path)
        runner.logger.info(f'The report is in {path}')


def scores_in(metrics: dict[str, Any] | None) -> dict[str, float]:
    """Less the timings, and CocoMetric's −1 for a size of object that the data lacks."""
    return {
        name: float(value)
        for name, value in (metrics or {}).items()
        if isinstance(value, Real) and value != -1 and not name.endswith('time')
    }


def findings_of(evaluator: Any) -> Findings | None:
    ours = [each for each in evaluator.metrics if isinstance(each, ShapeIoUMetric)]
    return ours[0].findings if ours else None


def _collect_findings(runner: Runner, evaluator: Any) -> None:
    """Add our metric beside MMSeg's `IoUMetric`, which keeps nothing that a report could show."""
    if any(isinstance(each, ShapeIoUMetric) for each in evaluator.metrics):
        return
    stock = [each for each in evaluator.metrics if type(each).__name__ == 'IoUMetric']
    fits_a_byte = getattr(bare_model(runner.model), 'num_classes', 256) < 256
    if stock and not stock[0].format_only and fits_a_byte:
        metric = FindingsOnly(ignore_index=stock[0].ignore_index)
        metric.dataset_meta = evaluator.dataset_meta
        evaluator.metrics.append(metric)


def _training_note(runner: Runner) -> str:
    if not runner.iter and (fitted := runner.message_hub.get_info(FIT_NOTE)):
        return fitted
    best = runner.message_hub.get_info(BEST_STEP)
    kept = f' The weights of step {best} scored best in validation, and were kept.' if best else ''
    return f'Trained for {runner.iter} steps.{kept}'


def _curves(runner: Runner) -> dict[str, Any]:
    curves = {}
    if 'train/loss' in runner.message_hub.log_scalars:
        losses, _ = runner.message_hub.get_scalar('train/loss').data
        curves['Training loss'] = list(enumerate(losses.tolist(), runner.iter - len(losses) + 1))
    history = runner.message_hub.get_info(HISTORY, [])
    for name in CURVE_SCORES:
        if points := [(step, scores[name]) for step, scores in history if name in scores]:
            return curves | {f'Validation {name}': points}
    return curves
