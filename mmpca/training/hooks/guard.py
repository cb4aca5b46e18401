"""Stopping a run whose model, checkpoint and data disagree, which would give a wrong score."""

from collections.abc import Mapping
from typing import Any

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from ...datasets.image_coding import ImageCoding
from ...datasets.masks.coding import IGNORE
from ...datasets.num_classes import check_num_classes
from ...utils.config_parts import ModelKind, model_kind
from ...utils.errors import InputError, first_few
from ...utils.weights import require_weights
from ..runner_parts import bare_model, dataset_metas, is_starting_to_train

Meta = Mapping[str, Any]


@HOOKS.register_module()  # in MMEngine's registry, because MMDet's configs name it with no scope
class RunGuardHook(Hook):
    """Checks the model's classes against the data, and a checkpoint against both."""

    # Ahead of EMAHook, which changes the checkpoint as it reads it.
    priority = 'VERY_HIGH'

    def before_run(self, runner: Runner) -> None:
        for data in dataset_metas(runner):
            check_num_classes(bare_model(runner.model), data)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        # Fine-tuning alone may start from a part of the weights.
        if is_starting_to_train(runner) and not runner._resume:
            return
        model, source = bare_model(runner.model), runner._load_from
        require_weights(model, checkpoint, source)
        trained_on = checkpoint.get('meta', {}).get('dataset_meta') or {}
        if is_two_step := model_kind(runner.cfg) is ModelKind.TWO_STEP:
            model.dataset_meta = trained_on
            model.kept_labels()  # refuses a class that the detector lacks
        for data in dataset_metas(runner):
            _check_same_ignore_value(trained_on, data, source)
            if not is_starting_to_train(runner):
                _check_same_range(trained_on, data, source)
            if is_two_step:
                _check_same_order(list(model.classes or trained_on.get('classes') or ()), data)


def _check_same_ignore_value(trained_on: Meta, data: Meta, source: str | None) -> None:
    """A folder of only 0 and 255 looks binary, even if it is from a set where 255 is "ignore"."""
    then, now = trained_on.get('mask_coding'), data.get('mask_coding')
    looks_binary = now and now['kind'] == 'binary' and now['guessed']
    if looks_binary and then and then['ignore_value'] == IGNORE:
        raise InputError(
            f'{source} was trained where 255 means "ignore", and in these masks it looks like '
            "foreground: set the data set's mask_values to 'ids' or 'binary'."
        )


def _check_same_range(trained_on: Meta, data: Meta, source: str | None) -> None:
    """`mmpca test` gives the data the model's range, but MMSeg's script finds the data's own."""
    then, now = (ImageCoding(**each.get('photo_coding', {})) for each in (trained_on, data))
    if 'photo_coding' in data and [*then.low, *then.high] != [*now.low, *now.high]:
        raise InputError(
            f'{source} was trained on other pixel values ({then}) than this data has ({now}): '
            'use `mmpca test`, which scales the images as in training.'
        )


def _check_same_order(found: list[str], data: Meta) -> None:
    """Names may differ between data sets, but the same ones must be in the same order."""
    expected = list(data['classes'])
    is_shuffled = found != expected and sorted(found) == sorted(expected)
    if found and (len(found) != len(expected) or is_shuffled):
        raise InputError(
            f'The detector finds {first_few(found)}, but the data has {first_few(expected)}: set '
            'model.classes to those, in that order.'
        )
