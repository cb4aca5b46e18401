"""What all plans share: the splits, the length of the run, and the runtime."""

import math
import statistics
from collections.abc import Mapping
from typing import NamedTuple

from ..datasets.samples import Data, Sample
from ..datasets.splits import cover_classes, validation_part
from ..utils.choices import Choice
from ..utils.config_files import CONFIG_FOLDER, read_config
from .plan import Code, Settings

# With fewer independent images, holding some out costs more than their noisy score is worth.
LEAST_TO_VALIDATE, MOST_VALIDATED = 20, 50
# The share that is asked for, and the most that whole groups may make of it.
HELD_OUT, MOST_HELD_OUT = 0.1, 0.3
VALIDATIONS = 5
KEPT = 'The final weights are kept, unless earlier ones are clearly better.'
# Between its least and its most steps, a run sees the training data this often.
PASSES = 10
SCHEDULER = dict(type='mmseg.WarmupDecayLR', by_epoch=False)


class Budget(NamedTuple):
    """What a kind of device affords. Unless it `has_workers`, cached images are loaded in line."""

    name: str
    batch_factor: int
    step_factor: int
    has_workers: bool


CPU, GPU = Budget('CPU', 1, 1, has_workers=False), Budget('GPU', 4, 3, has_workers=True)


class Splits(NamedTuple):
    """`train` and `val` are options of the data set. `val` is None if nothing is validated."""

    samples: list[Sample]
    train: Settings
    val: Settings | None
    choice: Choice


def different_images(data: Data) -> int:
    """In the training split, with copies counted once."""
    return len({sample.copy_group for sample in data.train})


def choose_splits(data: Data) -> Splits:
    """The test split is never used to choose anything."""
    samples = data.split('train')
    if data.val:
        options, count = _scored(data.val, split='val')
        choice = Choice('Validation', f'On {count} of your {len(data.val)} validation images', KEPT)
        return Splits(samples, dict(split='train'), options, choice)
    if (count := different_images(data)) < LEAST_TO_VALIDATE:
        reason = f'There are only {count} different training images, too few to hold some out'
    elif not 0 < statistics.fmean(validation_part(data, HELD_OUT)) <= MOST_HELD_OUT:
        reason = 'The training images come from too few sources to hold one out'
    else:
        held_out = data.split('tune_val', HELD_OUT)
        options, count = _scored(held_out, split='tune_val', held_out=HELD_OUT)
        choice = Choice('Validation', f'On {count} held-out training images', KEPT)
        train = dict(split='tune_train', held_out=HELD_OUT)
        return Splits(data.split('tune_train', HELD_OUT), train, options, choice)
    choice = Choice('Validation', 'None', f'{reason}, so the last weights are kept.')
    return Splits(samples, dict(split='train'), None, choice)


def _scored(samples: list[Sample], **options: object) -> tuple[Settings, int]:
    """The options of a validation set that is quick to score, and its size."""
    indices = cover_classes(samples, MOST_VALIDATED)
    return options | (dict(indices=indices) if len(indices) < len(samples) else {}), len(indices)


def data_choices(data: Data, splits: Splits) -> list[Choice]:
    return [
        Choice('Data', f'{data.counts()} images', f'Split by {data.split_rule}.'),
        splits.choice,
    ]


class Steps(NamedTuple):
    number: int
    choice: Choice


def choose_steps(
    asked: int | None, steps_per_pass: float, limits: tuple[int, int], budget: Budget
) -> Steps:
    """From the data and the kind of device, never from the clock, so that a run repeats."""
    if asked is not None:
        return Steps(asked, Choice('Steps', str(asked), 'As you asked.'))
    least, most = (limit * budget.step_factor for limit in limits)
    steps = min(max(100 * math.ceil(PASSES * steps_per_pass / 100), least), most)
    reason = (
        f'They pass over the training data {steps / steps_per_pass:.3g} times. On a '
        f'{budget.name}, this network gets {least} to {most}.'
    )
    return Steps(steps, Choice('Steps', str(steps), reason))


def loaders(
    data: Data, options: Mapping[str, object], splits: Splits, batch_size: int, workers: int
) -> Settings:
    """The three data loaders. They name `data`, `train_pipeline` and `test_pipeline`.

    `options` are those that `data` was read with.
    """

    def source(split: Mapping[str, object], pipeline: str) -> Code:
        listed = ''.join(f'{key}={value!r}, ' for key, value in split.items())
        return Code(f'dict(data, {listed}pipeline={pipeline})')

    def for_scoring(split: Mapping[str, object]) -> Settings:
        return dict(
            batch_size=1,
            num_workers=workers,
            sampler=dict(type='DefaultSampler', shuffle=False),
            dataset=source({**split, 'test_mode': True}, 'test_pipeline'),
        )

    training = dict(
        batch_size=batch_size,
        num_workers=workers,
        persistent_workers=workers > 0,
        sampler=dict(type='InfiniteSampler', shuffle=True),
        dataset=source(splits.train, 'train_pipeline'),
    )
    dataset = dict(type='MaskFolderDataset', data_root=str(data.root.resolve()), **options)
    settings = dict(data=dataset, train_dataloader=training)
    if splits.val is not None:
        settings['val_dataloader'] = for_scoring(splits.val)
    if data.test:
        settings['test_dataloader'] = for_scoring({'split': 'test'})
    return settings


def model_settings(model: Settings) -> Settings:
    """MMSeg's tools look for the preprocessor at the top level."""
    named = dict(model, data_preprocessor=Code('data_preprocessor'))
    return dict(data_preprocessor=model['data_preprocessor'], model=named)


def run_settings(data: Data, splits: Splits, steps: Steps) -> Settings:
    """The loops and the hooks, with the packaged default runtime written out."""
    evaluator = dict(type='ShapeIoUMetric')
    interval = max(1, math.ceil(steps.number / VALIDATIONS))
    loop = dict(type='IterBasedTrainLoop', max_iters=steps.number, val_interval=interval)
    settings: Settings = dict(train_cfg=loop, param_scheduler=[SCHEDULER])
    hooks: list[Settings] = [dict(type='mmseg.ReportHook', test_after_training=True)]
    if splits.val is not None:
        settings |= dict(val_cfg=dict(type='ValLoop'), val_evaluator=evaluator)
        hooks.insert(0, dict(type='mmseg.BestWeightsHook'))
    if data.test:
        settings |= dict(test_cfg=dict(type='TestLoop'), test_evaluator=evaluator)
    base = read_config(str(CONFIG_FOLDER / '_base_' / 'default_runtime.py')).to_dict()
    base['default_hooks']['checkpoint'].update(by_epoch=False, interval=interval)
    base['default_hooks']['logger'].update(log_metric_by_epoch=False)
    base['log_processor'].update(by_epoch=False)
    return settings | dict(custom_hooks=hooks, runner_type='mmseg.QuietRunner') | base
