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
from .candidates import Candidate, Proposer, read_masks
from .options import PlanOptions
from .plan import Plan, Settings
from .presets import PRESETS, Network
from .recipe import LOAD_IMAGE, LOAD_MASK, PACK, Recipe
from .schedule import (
    Budget,
    Steps,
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
from .trial import Learner, Trial
from .trials import Outcome, Race

# Shares of the labelled pixels.
RARE, VERY_RARE = 0.1, 0.001
WORKERS = 4
STEPS_PER_CLASS = 200
FEW_IMAGES = 20


class SemanticPlanner:
    """Plans from the training split alone.

    Args:
        data: From `read_data`, with `options.data`.
        device: It runs the trials.
        model_labels: A folder of a teacher's masks for the unlabelled images, to train on too.
    """

    trial: type[Trial] = Trial

    def __init__(
        self,
        data: Data,
        options: PlanOptions,
        device: torch.device,
        budget: Budget,
        model_labels: Path | None = None,
    ) -> None:
        self.data, self.options, self.device, self.budget = data, options, device, budget
        self.preset, self.splits = PRESETS[options.preset], choose_splits(data)
        if model_labels:
            self.splits.train['model_labels'] = str(model_labels.resolve())
        self.layout, self.excerpts = read_masks(data, self.splits.samples)
        self.proposer = Proposer(self.splits.samples, self.excerpts, self.layout.sided_classes())
        self.aim, self.aim_choice = _choose_rare_classes(data, self.splits.samples)
        self.jitter, self.jitter_choice = _choose_jitter(data, model_labels is not None)

    def plan(self, stored: Mapping[str, object] | None = None) -> Plan:
        """`stored` is an earlier plan's `plan_recipe`, to follow in place of trials."""
        by_rule = self._safe_augmentation()
        if stored:
            outcome = _follow(stored, self.layout, by_rule)
        else:
            candidates = self.candidates()
            race = Race(
                self.data, self.preset, candidates, self.trial, self._learner, self.options.steps
            )
            outcome = race.run(self.layout, by_rule, self.device)
        recipe, augmentation, trials_choice = outcome
        network = recipe.network(self.preset)
        area = sum(recipe.area(sample.size) for sample in self.splits.samples)
        steps_per_pass, limits = area / recipe.batch_pixels(self.budget), self._limits(network)
        steps = choose_steps(self.options.steps, steps_per_pass, limits, self.budget)
        settings = self._settings(recipe, augmentation, steps, area)
        settings['plan_recipe'] = dict(
            recipe._asdict(),
            preset=self.options.preset,
            max_degrees=augmentation.max_degrees,
            # A later plan has only the rules to tell it which labels to swap.
            flip=augmentation.flip and augmentation.mirror_labels == by_rule.mirror_labels,
        )
        is_safe = recipe == self._safe_recipe()
        choices = [
            *data_choices(self.data, self.splits),
            trials_choice,
            *self._recipe_choices(recipe, None if is_safe else f'{trials_choice.value}.'),
            network.choice,
            self.aim_choice,
            augmentation.rotation,
            augmentation.mirroring(self.data.classes),
            self.jitter_choice,
            steps.choice,
        ]
        return Plan(settings, choices)

    def candidates(self) -> list[Candidate]:
        """The first is the one that is safe without trials."""
        return self.proposer.candidates()

    def _safe_recipe(self) -> Recipe:
        return self.proposer.safe()

    def _recipe_choices(self, recipe: Recipe, reason: str | None) -> list[Choice]:
        return self.proposer.choices(recipe, reason)

    def _safe_augmentation(self) -> Augmentation:
        is_free = self.proposer.safe().is_thin and not outlines_line_up(self.excerpts)
        reason = 'The shapes are thin or tiny, and run in all directions.'
        return safe_augmentation(self.layout, reason if is_free else None)

    def _limits(self, network: Network) -> tuple[int, int]:
        """The least and the most steps on a CPU."""
        least, most = network.steps
        return min(max(least, STEPS_PER_CLASS * len(self.data.classes)), most), most

    def _learner(self, recipe: Recipe, **turns: object) -> Learner:
        network = recipe.network(self.preset)
        crop = self.aim | recipe.crop_options | dict(max_degrees=SLIGHT_TURN, flip=False) | turns
        return Learner(
            recipe.model(network, len(self.data.classes)),
            network.optimiser(),
            [crop, self.jitter, PACK],
            recipe.batch_size(self.budget),
        )

    def _settings(
        self, recipe: Recipe, augmentation: Augmentation, steps: Steps, area: float
    ) -> Settings:
        flip, swap, coding = augmentation.flip, augmentation.swap, self.data.photo_coding
        learner = self._learner(recipe, max_degrees=augmentation.max_degrees, flip=flip, **swap)
        learner.model['test_cfg'] |= swap
        # In one process, a cached crop costs less than passing it between two.
        is_cached = area * (coding.channels * (4 if coding.low else 1) + 1) < CACHE_BYTES
        workers = WORKERS * (self.budget.has_workers or not is_cached)
        cached = dict(type='CacheSteps', transforms=[*self.trial.loading, *recipe.resize])
        flips = [dict(type='RandomFlip', prob=prob) for prob in (0.0, 1.0)[: 1 + flip]]
        views = dict(type='TestTimeAug', transforms=[flips, [LOAD_MASK], [PACK]])
        return (
            dict(
                train_pipeline=[cached, *learner.random_steps],
                test_pipeline=[LOAD_IMAGE, *recipe.resize, LOAD_MASK, PACK],
                tta_pipeline=[LOAD_IMAGE, *recipe.resize, views],
            )
            | loaders(self.data, self.options.data, self.splits, learner.batch_size, workers)
            | model_settings(learner.model)
            | dict(optim_wrapper=learner.optimiser)
            | run_settings(self.data, self.splits, steps)
        )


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
