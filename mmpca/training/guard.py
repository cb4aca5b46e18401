"""Stopping the runs that would lose work or report a wrong score."""

import contextlib
import functools
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..datasets.image_coding import ImageCoding
from ..datasets.masks.coding import IGNORE, MaskCoding
from ..models.weights import require_weights
from ..utils.errors import InputError
from .previews import draw_on_previews
from .runner_parts import bare_model, built_datasets, is_starting_to_train
from .unused_features import give_all_features_gradients
from .work_folder import choose_start, locked, save_config


@HOOKS.register_module()
class RunGuardHook(Hook):
    """Protects the work folder, resumes from it, and checks that model and data agree."""

    # Ahead of EMAHook, which reads the checkpoint and `runner._resume`.
    priority = 'VERY_HIGH'

    def after_register(self, runner: Any) -> None:
        runner.train = functools.partial(_train_alone, runner)
        draw_on_previews(runner)

    def before_run(self, runner: Runner) -> None:
        for dataset in built_datasets(runner):
            _check_classes(bare_model(runner.model), getattr(dataset, 'metainfo', {}))
        if is_starting_to_train(runner):
            choose_start(runner)
        elif runner._load_from:
            runner._resume = False  # a test needs the weights alone

    def before_train(self, runner: Runner) -> None:
        if runner.rank == 0 and runner.cfg:
            save_config(runner)
        model = bare_model(runner.model)
        has_our_head = any(hasattr(each, 'takes_image_size') for each in model.modules())
        if runner.distributed and has_our_head and hasattr(model, 'decode_head'):
            give_all_features_gradients(model)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # Fine-tuning alone may start from a part of the weights.
        if is_starting_to_train(runner) and not runner._resume:
            return
        require_weights(bare_model(runner.model), checkpoint, runner._load_from)
        trained_on = checkpoint.get('meta', {}).get('dataset_meta') or {}
        for dataset in built_datasets(runner):
            metainfo = getattr(dataset, 'metainfo', {})
            if trained_on.get('mask_coding'):
                _check_same_meaning(trained_on['mask_coding'], metainfo, runner._load_from)
            if 'photo_coding' in metainfo and not is_starting_to_train(runner):
                _check_same_range(trained_on, metainfo, runner._load_from)


def _train_alone(runner: Runner) -> Any:
    """No hook is called when a run fails, so only a wrapper can release the lock then."""
    with locked(runner.work_dir) if runner.rank == 0 else contextlib.nullcontext():
        return type(runner).train(runner)


def _check_classes(model: Any, metainfo: dict[str, Any]) -> None:
    if 'mask_coding' not in metainfo or not hasattr(model, 'num_classes'):
        return
    found = len(metainfo['classes'])
    # Numbered classes may lack their last few in a small data set.
    may_have_more = metainfo['mask_coding']['kind'] == 'ids' and found > 2
    if model.num_classes < found or (model.num_classes > found and not may_have_more):
        from_data = MaskCoding(**metainfo['mask_coding'])
        objects = " If each value is one object, set mask_values='instances'."
        raise InputError(
            f'The model has num_classes={model.num_classes}, but the masks have {found} classes '
            f"({from_data}): set model.decode_head.num_classes={found}, or the data set's "
            f'mask_values or ignore_index.{objects if from_data.kind == "ids" else ""}'
        )


def _check_same_meaning(trained_on: dict[str, Any], metainfo: dict[str, Any], source: Any) -> None:
    """A folder of only 0 and 255 looks binary, even if it is from a set where 255 is "ignore"."""
    now = metainfo.get('mask_coding')
    if now and now['kind'] == 'binary' and trained_on['ignore_value'] == IGNORE and now['guessed']:
        raise InputError(
            f'{source} was trained where 255 means "ignore", and in these masks it looks like '
            "foreground: set the data set's mask_values to 'ids' or 'binary'."
        )


def _check_same_range(trained_on: dict[str, Any], metainfo: dict[str, Any], source: Any) -> None:
    """`mmpca test` gives the data the model's range, but a stock script finds the data's own."""
    then, now = (ImageCoding(**each.get('photo_coding', {})) for each in (trained_on, metainfo))
    if [*then.low, *then.high] != [*now.low, *now.high]:
        raise InputError(
            f'{source} was trained on other pixel values ({then}) than this data has ({now}): '
            'use `mmpca test`, which scales the images as in training.'
        )
