"""What plans of both kinds share: the splits, the length of the run, and the runtime."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..datasets.samples import Data, Sample
from ..utils.choices import Choice
from ..utils.config_files import CONFIG_FOLDER, read_config
from ..utils.errors import InputError
from .plan import Code, because

# With fewer independent images, holding some out costs more than their noisy score is worth.
MIN_GROUPS_TO_VALIDATE = 20
MIN_HELD_OUT, MAX_VALIDATED = 4, 50
VALIDATIONS = 5
# Between its least and its most steps, a run sees the training data this often.
PASSES = 10
GPU_BATCH_FACTOR, GPU_STEP_FACTOR = 4, 3


class Splits(NamedTuple):
    """`train` and `val` are options of the data set. `val` is None if nothing is validated."""

    samples: list[Sample]
    train: dict[str, Any]
    val: dict[str, Any] | None
    choice: Choice


def choose_splits(data: Data) -> Splits:
    """The test split is never used to choose anything."""
    samples = data.split('train')
    if data.val:
        step = math.ceil(len(data.val) / MAX_VALIDATED)
        some = dict(indices=Code(f'list(range(0, {len(data.val)}, {step}))')) if step > 1 else {}
        count = f'{len(data.val[::step])} of your {len(data.val)} validation images'
        choice = Choice('Validation', f'On {count}', 'The best weights are kept.')
        return Splits(samples, dict(split='train'), dict(split='val', **some), choice)
    groups = len({sample.group for sample in samples})
    reason = f'There are only {groups} different training images, too few to hold some out'
    if groups >= MIN_GROUPS_TO_VALIDATE:
        wanted = min(max(len(samples) // 10, MIN_HELD_OUT), MAX_VALIDATED)
        kept = data.split('tune_train', wanted)
        if _classes_in(kept) == _classes_in(samples):
            count = f'{len(samples) - len(kept)} of the {len(samples)} training images'
            choice = Choice('Validation', f'On {count}, held out', 'The best weights are kept.')
            train, val = (dict(split=f'tune_{s}', held_out=wanted) for s in ('train', 'val'))
            return Splits(kept, train, val, choice)
        reason = 'Holding images out would leave a class with none to learn from'
    choice = Choice('Validation', 'None', f'{reason}, so the last weights are kept.')
    return Splits(samples, dict(split='train'), None, choice)


def _classes_in(samples: list[Sample]) -> list[bool]:
    return [any(pixels) for pixels in zip(*(each.class_pixels for each in samples), strict=True)]


def choose_steps(
    asked: int | None, steps_per_pass: float, limits: tuple[int, int], on_gpu: bool
) -> tuple[int, Choice]:
    """From the data and the kind of device, never from the clock, so that a run repeats."""
    if asked is not None:
        if asked < 1:
            raise InputError(f'--steps must be 1 or more, not {asked}.')
        return asked, Choice('Steps', str(asked), 'As you asked.')
    least, most = (limit * GPU_STEP_FACTOR**on_gpu for limit in limits)
    steps = min(max(100 * math.ceil(PASSES * steps_per_pass / 100), least), most)
    reason = (
        f'They pass over the training data {steps / steps_per_pass:.3g} times. On a '
        f'{"GPU" if on_gpu else "CPU"}, this network gets {least} to {most}.'
    )
    return steps, Choice('Steps', str(steps), reason)


def loaders(
    dataset: Mapping[str, Any], data: Data, splits: Splits, batch_size: int, workers: int
) -> dict[str, Any]:
    """The three data loaders. They name `data`, `train_pipeline` and `test_pipeline`."""

    def source(options: Mapping[str, Any], pipeline: str) -> Code:
        listed = ''.join(f'{key}={value!r}, ' for key, value in options.items())
        return Code(f'dict(data, {listed}pipeline={pipeline})')

    def for_scoring(options: Mapping[str, Any]) -> dict[str, Any]:
        return dict(
            batch_size=1,
            num_workers=workers,
            sampler=dict(type='DefaultSampler', shuffle=False),
            dataset=source({**options, 'test_mode': True}, 'test_pipeline'),
        )

    training = dict(
        batch_size=batch_size,
        num_workers=workers,
        persistent_workers=workers > 0,
        sampler=dict(type='InfiniteSampler', shuffle=True),
        dataset=source(splits.train, 'train_pipeline'),
    )
    found = Choice('Data', f'{data.counts()} images', f'Split by {data.split_rule}.')
    settings = dict(
        data=because(dict(dataset), found), train_dataloader=because(training, splits.choice)
    )
    if splits.val is not None:
        settings['val_dataloader'] = for_scoring(splits.val)  # type: ignore[assignment]
    if data.test:
        settings['test_dataloader'] = for_scoring({'split': 'test'})  # type: ignore[assignment]
    return settings


def run_settings(
    runtime: str,
    data: Data,
    splits: Splits,
    steps: tuple[int, Choice],
    evaluator: dict[str, Any],
    metric: str,
) -> dict[str, Any]:
    """The loops and the hooks, with the packaged base config `runtime` written out."""
    count, choice = steps
    interval = max(1, math.ceil(count / VALIDATIONS))
    loop = dict(type='IterBasedTrainLoop', max_iters=count, val_interval=interval)
    settings: dict[str, Any] = dict(
        train_cfg=because(loop, choice),
        param_scheduler=[dict(type='mmseg.WarmupDecayLR', by_epoch=False)],
    )
    hooks: list[dict[str, Any]] = [dict(type='mmseg.ReportHook', test_after_training=True)]
    if splits.val is not None:
        settings |= dict(val_cfg=dict(type='ValLoop'), val_evaluator=evaluator)
        hooks.insert(0, dict(type='mmseg.BestWeightsHook', metric=metric))
    if data.test:
        settings |= dict(test_cfg=dict(type='TestLoop'), test_evaluator=evaluator)
    base = read_config(str(CONFIG_FOLDER / '_base_' / runtime)).to_dict()
    base['default_hooks']['checkpoint'].update(by_epoch=False, interval=interval)
    base['default_hooks']['logger'].update(log_metric_by_epoch=False)
    base['log_processor'].update(by_epoch=False)
    return settings | dict(custom_hooks=hooks, runner_type='mmseg.QuietRunner') | base
