"""Writing the model file, and holding a config to the checkpoint that it loads."""

from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from ...datasets.reading import data_folder
from ...datasets.seen_images import seen_images
from ...modelfile.agreement import require_same_labels
from ...modelfile.checkpoint import Checkpoint, write_model_file
from ...modelfile.spec import ModelSpec
from ...utils.atomic import write_atomic
from ...utils.config_parts import readers_of
from ...utils.errors import InputError
from ...utils.model_format import DATA_FOLDER_FILE, KEY, MODEL_FILE
from ..result import result_of
from ..runner_parts import bare_model, dataset_metas, final_model


@HOOKS.register_module()
class ModelFileHook(Hook):
    """Describes the model in each checkpoint, and writes `model.safetensors` after training.

    Testing stops if the config contradicts the description in the checkpoint.
    """

    # After the hooks that choose the final weights.
    priority = 'LOW'
    _loaded: Checkpoint | None = None
    # None if the model cannot be built again from a description.
    _dataset_meta: dict[str, Any] | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._loaded = Checkpoint(str(runner._load_from), {'meta': checkpoint.get('meta') or {}})

    def before_train(self, runner: Runner) -> None:
        """Describe the model now, so that a fault in the description costs no training."""
        earlier = self._loaded.dataset_meta if self._loaded else {}
        self._loaded = None  # fine-tuning may change anything
        if not isinstance(runner.cfg.get('model'), dict):
            return
        training = runner.train_dataloader.dataset
        validation = runner.val_dataloader.dataset if runner.val_loop else None
        meta = getattr(training, 'metainfo', {}) | seen_images(training, validation, earlier)
        spec = _describe(runner, meta)
        try:
            spec.require_safe('The config')
        except InputError as error:
            if not any(isinstance(hook, CheckpointHook) for hook in runner.hooks):
                raise InputError(f'This run would save nothing. {error}') from None
            runner.logger.warning(
                f'{MODEL_FILE} will not be written, so use the config and a checkpoint. {error}'
            )
        else:
            self._dataset_meta = meta

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if self._dataset_meta is not None:
            checkpoint['meta'][KEY] = _describe(runner, self._dataset_meta).to_json()

    @master_only
    def after_train(self, runner: Runner) -> None:
        if self._dataset_meta is None:
            return
        path = Path(runner.work_dir, MODEL_FILE)
        write_model_file(path, final_model(runner), _describe(runner, self._dataset_meta))
        write_atomic(path.with_name(DATA_FOLDER_FILE), f'{_test_folder(runner).absolute()}\n')
        result_of(runner).model_file = path
        runner.logger.info(f'Wrote the model to {path}.')

    def before_val(self, runner: Runner) -> None:
        self.before_test(runner)

    def before_test(self, runner: Runner) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded is None:
            return
        model = bare_model(runner.model)
        if loaded.spec:
            # Test-time augmentation brings its own pipeline.
            config = None if runner.cfg.get('model', {}).get('module') else runner.cfg
            loaded.spec.require_agreement(model, config, loaded.source)
        if not getattr(model, 'classes', None):  # a two-step model may renumber its classes
            for data in dataset_metas(runner):
                require_same_labels(loaded.dataset_meta, data, loaded.source)


def _describe(runner: Runner, dataset_meta: dict[str, Any]) -> ModelSpec:
    return ModelSpec.from_config(runner.cfg, dataset_meta, bare_model(runner.model))


def _test_folder(runner: Runner) -> Path:
    roots = [reader.get('data_root') for reader in readers_of(runner.cfg, 'test')[:1]]
    roots.append(getattr(runner.train_dataloader.dataset, 'data_root', None))
    return data_folder(next(filter(None, roots), None))
