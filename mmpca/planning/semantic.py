"""The plan for a semantic model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from ..datasets.crops import CACHE_BYTES
from ..datasets.samples import Data, Sample
from ..utils.choices import Choice
from ..utils.classes import foreground_labels
from ..utils.errors import first_few
from .candidates import Proposer, read_masks
from .options import PlanOptions
from .plan import Plan, Settings
from .presets import PRESETS
from .recipe import LOAD_IMAGE, LOAD_MASK, PACK, Recipe
from .schedule import (
    choose_splits,
    choose_steps,
    data_choices,
    different_images,
    loaders,
    model_settings,
    run_settings,
)
from .symmetry import (
    ANY_ANGLE,
    SLIGHT_TURN,
    Augmentation,
    Layout,
    outlines_line_up,
    safe_augmentation,
)
from .trials import Outcome, Race

# Shares of the labelled pixels.
RARE, VERY_RARE = 0.1, 0.001
WORKERS = 4
STEPS_PER_CLASS = 200
FEW_IMAGES = 20


def plan_semantic(
    data: Data,
    options: PlanOptions,
    device: torch.device,
    model_labels: Path | None = None,
    stored: Mapping[str, object] | None = None,
) -> Plan:
    """Plan from the training split alone.

    Args:
        data: From `read_data`, with `options.data`.
        device: It runs the trials. A GPU gets larger batches and more steps.
        model_labels: A folder of a teacher's masks for the unlabelled images, to train on too.
        stored: An earlier plan's `plan_recipe`, to follow in place of trials.
    """
    preset, on_gpu, splits = PRESETS[options.preset], device.type != 'cpu', choose_splits(data)
    if model_labels:
        splits.train['model_labels'] = str(model_labels.resolve())
    layout, excerpts = read_masks(data, splits.samples)
    proposer = Proposer(splits.samples, excerpts, layout.sided_classes())
    safe = proposer.safe()
    by_rule = safe_augmentation(layout, safe.is_thin and not outlines_line_up(excerpts))
    aim, aim_choice = _choose_rare_classes(data, splits.samples)
    jitter, jitter_choice = _choose_jitter(data, is_distilled=model_labels is not None)

    def augment(recipe: Recipe, max_degrees: int = SLIGHT_TURN, **mirror: object) -> list[Settings]:
        turns = dict(max_degrees=max_degrees, flip=False) | mirror
        return [aim | recipe.crop_options | turns, jitter]

    if stored:
        outcome = _follow(stored, layout, by_rule)
    else:
        race = Race(data, preset, proposer.candidates(), augment, options.steps, device)
        outcome = race.run(layout, by_rule)
    recipe, augmentation, trials_choice = outcome
    network, flip = recipe.network(preset), augmentation.flip
    area = sum(recipe.area(sample.size) for sample in splits.samples)
    least, most = network.steps
    limits = min(max(least, STEPS_PER_CLASS * len(data.classes)), most), most
    steps = choose_steps(options.steps, area / recipe.batch_pixels(on_gpu), limits, on_gpu)
    # In one process, a cached crop costs less than passing it between two.
    depth = 4 if data.photo_coding.low else 1
    is_cached = area * (data.photo_coding.channels * depth + 1) < CACHE_BYTES
    workers = WORKERS * (on_gpu or not is_cached)
    random_steps = augment(recipe, augmentation.max_degrees, flip=flip, **augmentation.swap)
    model = recipe.model(network, len(data.classes))
    model['test_cfg'] |= augmentation.swap
    settings = (
        _pipelines(recipe, random_steps, flip)
        | loaders(data, options.data, splits, recipe.batch_size(on_gpu), workers)
        | model_settings(model)
        | dict(optim_wrapper=network.optimiser())
        | run_settings(data, splits, steps)
    )
    settings['plan_recipe'] = dict(
        recipe._asdict(),
        preset=options.preset,
        max_degrees=augmentation.max_degrees,
        # A later plan has only the rules to tell it which labels to swap.
        flip=flip and augmentation.mirror_labels == by_rule.mirror_labels,
    )
    choices = [
        *data_choices(data, splits),
        trials_choice,
        *proposer.choices(recipe, None if recipe == safe else f'{trials_choice.value}.'),
        network.choice,
        aim_choice,
        augmentation.rotation,
        augmentation.mirroring(data.classes),
        jitter_choice,
        steps.choice,
    ]
    return Plan(settings, choices)


def _follow(stored: Mapping[str, object], layout: Layout, safe: Augmentation) -> Outcome:
    """The earlier trials still hold, unless the new masks forbid what they allowed."""
    reason = 'As in the earlier plan.'
    if stored.get('max_degrees') in (SLIGHT_TURN, ANY_ANGLE) and not layout.placed_classes():
        degrees = ANY_ANGLE if stored['max_degrees'] == ANY_ANGLE else SLIGHT_TURN
        safe = safe._replace(max_degrees=degrees, rotation_reason=reason)
    if not stored.get('flip'):
        safe = safe.unmirrored(reason)
    choice = Choice('Trials', 'None, so the earlier plan is followed', 'The weights depend on it.')
    return Outcome(Recipe.from_stored(stored), safe, choice)


def _pipelines(recipe: Recipe, random_steps: list[Settings], flip: bool) -> Settings:
    flips = [dict(type='RandomFlip', prob=prob) for prob in (0.0, 1.0)[: 1 + flip]]
    views = dict(type='TestTimeAug', transforms=[flips, [LOAD_MASK], [PACK]])
    cached = dict(type='CacheSteps', transforms=[LOAD_IMAGE, LOAD_MASK, *recipe.resize])
    return dict(
        train_pipeline=[cached, *random_steps, PACK],
        test_pipeline=[LOAD_IMAGE, *recipe.resize, LOAD_MASK, PACK],
        tta_pipeline=[LOAD_IMAGE, *recipe.resize, views],
    )


def _choose_jitter(data: Data, is_distilled: bool) -> tuple[Settings, Choice]:
    if data.photo_coding.low or data.photo_coding.channels != 3:
        strength, reason = 0.1, f'The images are {data.photo_coding}, and may be measurements.'
    elif different_images(data) < FEW_IMAGES and not is_distilled:
        strength, reason = 0.6, 'So few images show only a few of the lightings to come.'
    else:
        strength, reason = 0.3, 'Lighting differs between images.'
    choice = Choice('Colours', f'Vary by {strength:.0%}', reason)
    return dict(type='JitterColour', strength=strength), choice


def _choose_rare_classes(data: Data, samples: Sequence[Sample]) -> tuple[Settings, Choice]:
    pixels = np.sum([sample.class_pixels for sample in samples], axis=0)
    shares, names = pixels / pixels.sum(), data.classes
    # Among many classes, an even share is no rarity.
    limit = min(RARE, 0.5 / np.count_nonzero(shares))
    rare = [label for label in foreground_labels(names) if 0 < shares[label] < limit]
    if not rare:
        reason = f'Each has over {limit:.0%} of the pixels, so crops fall at random.'
        return dict(type='RandomWindow'), Choice('Rare classes', 'None', reason)
    share = 0.7 if shares[rare].min() < VERY_RARE else 0.4
    reason = f'These have under {limit:.1%} of the pixels: {first_few([names[n] for n in rare])}.'
    return (
        dict(type='ClassWindow', rare_classes=rare, share=share),
        Choice('Rare classes', f'{share:.0%} of the crops are placed on one', reason),
    )
