"""`RunGuardHook` for MMDet's models."""

from typing import Any

from mmdet.registry import HOOKS
from mmengine.runner import Runner

from ..training.guard import RunGuardHook
from ..training.runner_parts import bare_model, built_datasets, is_starting_to_train
from ..utils.errors import InputError, first_few
from .two_step import TwoStepSegmentor


@HOOKS.register_module(name='RunGuardHook')
class DetectorGuardHook(RunGuardHook):
    """Also checks that a detector has the classes of its data."""

    def before_run(self, runner: Runner) -> None:
        model = bare_model(runner.model)
        if not isinstance(model, TwoStepSegmentor):
            for dataset in built_datasets(runner):
                names = getattr(dataset, 'metainfo', {})
                # In panoptic data, the boxes and masks are of the things alone.
                if classes := names.get('thing_classes') or names.get('classes'):
                    _check_heads(model, classes)
        # MMDet's script sets both only for `--resume FILE`, which says where to resume from.
        if not (runner._resume and runner._load_from and is_starting_to_train(runner)):
            super().before_run(runner)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        super().after_load_checkpoint(runner, checkpoint)
        model = bare_model(runner.model)
        if not isinstance(model, TwoStepSegmentor):
            return
        model.dataset_meta = checkpoint.get('meta', {}).get('dataset_meta') or {}
        model.kept_labels()
        found = list(model.classes or model.dataset_meta.get('classes') or [])
        for dataset in built_datasets(runner):
            expected = list(dataset.metainfo['classes'])
            # Names may differ between data sets, but the same ones must be in the same order.
            shuffled = found != expected and sorted(found) == sorted(expected)
            if found and (len(found) != len(expected) or shuffled):
                raise InputError(
                    f'The detector finds {first_few(found)}, but the data has '
                    f'{first_few(expected)}: set model.classes to those, in that order.'
                )


def _check_heads(model: Any, classes: list[str]) -> None:
    for name, module in model.named_modules():
        count = getattr(module, 'num_classes', len(classes))
        is_head = name.rpartition('.')[2] in ('bbox_head', 'mask_head')
        has_no_classes = getattr(module, 'class_agnostic', False) or 'RPN' in type(module).__name__
        if is_head and count != len(classes) and not has_no_classes:
            raise InputError(
                f'The data has {len(classes)} classes ({first_few(classes)}), but the model has '
                f'{count}: set model.{name}.num_classes={len(classes)}.'
            )
