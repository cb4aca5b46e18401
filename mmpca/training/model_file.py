"""Writing the model file, and holding a config to the checkpoint that it loads."""

import logging
from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import EMAHook, Hook
from mmengine.logging import print_log
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ..datasets.reading import data_folder
from ..modelfile.agreement import require_agreement, require_same_labels
from ..modelfile.description import describe, inference_weights, reader_of
from ..modelfile.validation import require_harmless
from ..utils.atomic import write_atomic
from ..utils.errors import InputError
from ..utils.model_format import (
    DATA_FOLDER_FILE,
    KEY,
    MODEL_FILE,
    description_in,
    description_text,
    write_model_file,
)
from .runner_parts import bare_model, built_datasets


@HOOKS.register_module()
class ModelFileHook(Hook):
    """Describes the model in each checkpoint, and writes `model.safetensors` after training.

    Testing stops if the config contradicts the description in the checkpoint.
    """

    # After the hooks that choose the final weights.
    priority = 'LOW'
    _loaded: dict[str, Any] | None = None

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if description := _description(runner, report=False):
            checkpoint['meta'][KEY] = description_text(description)

    def before_test(self, runner: Runner) -> None:
        self._check(runner)

    def before_val(self, runner: Runner) -> None:
        self._check(runner)

    def before_train(self, runner: Runner) -> None:
        self._loaded = None  # fine-tuning may change anything

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self._loaded = {'meta': checkpoint.get('meta') or {}}

    @master_only
    def after_train(self, runner: Runner) -> None:
        if description := _description(runner, report=True):
            averages = [hook.ema_model.module for hook in runner.hooks if isinstance(hook, EMAHook)]
            weights = inference_weights((averages or [bare_model(runner.model)])[0])
            path = Path(runner.work_dir, MODEL_FILE)
            write_model_file(path, weights, description)
            write_atomic(path.with_name(DATA_FOLDER_FILE), f'{_test_folder(runner).absolute()}\n')
            runner.logger.info(f'Wrote the model to {path}.')

    def _check(self, runner: Runner) -> None:
        if self._loaded is None:
            return
        model, source = bare_model(runner.model), runner._load_from
        if description := description_in(self._loaded, source):
            # Test-time augmentation brings its own pipeline.
            config = None if runner.cfg.get('model', {}).get('module') else runner.cfg
            require_agreement(description, model, config, source)
        if not getattr(model, 'classes', None):  # a two-step model may renumber its classes
            for dataset in built_datasets(runner):
                trained_on = self._loaded['meta'].get('dataset_meta') or {}
                require_same_labels(trained_on, getattr(dataset, 'metainfo', {}), source)
        self._loaded = None


def _description(runner: Runner, report: bool) -> dict[str, Any] | None:
    """None if the model cannot be built again from one."""
    if not isinstance(runner.cfg.get('model'), dict):
        return None
    metainfo = getattr(runner.train_dataloader.dataset, 'metainfo', {})
    description = describe(runner.cfg, bare_model(runner.model), metainfo)
    try:
        require_harmless(description['config'], 'The config')
    except InputError as error:
        if report:
            message = f'{MODEL_FILE} is not written, so use the config and checkpoint. {error}'
            print_log(message, logger='current', level=logging.WARNING)
        return None
    return description


def _test_folder(runner: Runner) -> Path:
    trained_on = getattr(runner.train_dataloader.dataset, 'data_root', None)
    return data_folder(reader_of(runner.cfg).get('data_root') or trained_on or None)
