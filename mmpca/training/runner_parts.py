"""Reaching the model and the data sets inside a `Runner`."""

from typing import Any

from mmengine.model import BaseTTAModel, is_model_wrapper
from mmengine.runner import BaseLoop, Runner


def bare_model(model: Any) -> Any:
    """`model` without its distributed and test-time-augmentation wrappers."""
    while is_model_wrapper(model) or isinstance(model, BaseTTAModel):
        model = model.module
    return model


def built_datasets(runner: Runner) -> list[Any]:
    loops = (runner._train_loop, runner._val_loop, runner._test_loop)
    return [loop.dataloader.dataset for loop in loops if isinstance(loop, BaseLoop)]


def is_starting_to_train(runner: Runner) -> bool:
    """`Runner.train` alone builds the training loop before `before_run`."""
    loop = runner._train_loop
    return isinstance(loop, BaseLoop) and loop.iter == 0  # type: ignore[attr-defined]
