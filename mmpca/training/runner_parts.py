"""Reaching the model and the data sets inside a `Runner`."""

from typing import Any

from mmengine.hooks import EMAHook
from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import BaseLoop, Runner


def bare_model(model: Any) -> Any:
    """`model` without its distributed and test-time-augmentation wrappers."""
    while is_model_wrapper(model) or isinstance(model, BaseTTAModel):
        model = model.module
    return model


def final_model(runner: Runner) -> Any:
    """The one that is scored and saved: with an `EMAHook`, its average."""
    averages = [hook.ema_model.module for hook in runner.hooks if isinstance(hook, EMAHook)]
    return bare_model(averages[0] if averages else runner.model)


def dataset_metas(runner: Runner) -> list[dict[str, Any]]:
    """Of the data sets that have been built."""
    loops = (runner._train_loop, runner._val_loop, runner._test_loop)
    datasets = [loop.dataloader.dataset for loop in loops if isinstance(loop, BaseLoop)]
    return [getattr(dataset, 'metainfo', {}) for dataset in datasets]


def is_starting_to_train(runner: Runner) -> bool:
    """`Runner.train` alone builds the training loop before `before_run`."""
    loop = runner._train_loop
    return isinstance(loop, BaseLoop) and loop.iter == 0  # type: ignore[attr-defined]
