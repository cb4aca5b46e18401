"""Racing the candidates on held-out training images.

All train at equal cost, upright and unmirrored. Their steps are counted, never timed, so a plan
repeats.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from mmengine.dataset import Compose

from ..datasets import transforms
from ..datasets.samples import Data, Sample
from ..datasets.splits import cover_classes, validation_part
from ..evaluation.headline import ImageCounts
from ..utils.choices import Choice
from ..utils.errors import InputError
from ..utils.progress import progress
from .candidates import Candidate
from .presets import Preset
from .probe import outside_a_run
from .recipe import Recipe, zoom_for
from .schedule import CPU, different_images
from .symmetry import Augmentation, Layout
from .trial import HeldOut, Learner, Trial
from .trial_views import TIE, tested_augmentation

# The trials' steps cost this share of the shortest training on offer. With their loading and
# scoring, they then stay under a third of the whole run.
SHARE = 1 / 3
# With fewer steps for a candidate, fewer different images or a lower score, chance would decide.
LEAST_STEPS, LEAST_IMAGES, LEAST_SCORE = 30, 8, 0.05
# The most images to train on and to score, and the most pixels that they have at the finest scale.
TRAINED, TRAINED_PIXELS, SCORED, SCORED_PIXELS = 128, 2**26, 32, 2**24
# Of a larger image, a part with this side is scored.
SCORED_SIDE = 1024
# Scores tie within this share of what the better one lacks, and at most within `TIE`.
TIE_SHARE = 0.05
# The runner-up is dropped too if it lacks so many times as much as the leader.
HOPELESS = 1.25


class Standing(NamedTuple):
    """How a trial has done, the detail that its scale can hold, and its cost at inference."""

    counts: ImageCounts
    detail: float
    cost: float

    @property
    def outlook(self) -> float:
        """Coarse scales learn fastest but level off early, so the detail counts as much."""
        return math.sqrt(self.counts.score * self.detail)

    def displaces(self, holder: 'Standing') -> bool:
        """It must be better beyond the noise of a few images, or as good and faster."""
        own, other = (np.sqrt(s.counts.scores_without_each * s.detail) for s in (self, holder))
        noise = math.sqrt((len(own) - 1) * np.var(own - other))  # the jackknife's standard error
        tie = min(TIE, TIE_SHARE * (1 - max(self.outlook, holder.outlook)))
        return self.outlook - holder.outlook - noise > (-tie if self.cost < holder.cost else tie)


class Outcome(NamedTuple):
    recipe: Recipe
    augmentation: Augmentation
    choice: Choice


class Race:
    """Two rounds of equal cost: one for all candidates, and one for the best two.

    Args:
        kind: Of the trials, which says how images are loaded and scored.
        learner: How a recipe is trained, with no mirroring and only slight turns.
        steps: The length of the run, if the user has set it.
    """

    def __init__(
        self,
        data: Data,
        preset: Preset,
        candidates: Sequence[Candidate],
        kind: type[Trial],
        learner: Callable[[Recipe], Learner],
        steps: int | None,
    ) -> None:
        self.data, self.preset, self.kind, self.learner = data, preset, kind, learner
        self.details = dict(candidates)
        self.round_cost = (SHARE / 2) * min(
            self._step_cost(recipe) * min(recipe.network(preset).steps[0], steps or math.inf)
            for recipe in self.details
        )

    def _obstacle(self) -> str | None:
        """Why there can be no race."""
        if (count := different_images(self.data)) < LEAST_IMAGES:
            return f'{count} different training images are too few to judge by.'
        if not 1 < sum(validation_part(self.data)) <= len(self.data.train) / 2:
            return 'The training images come from too few sources to hold some out.'
        if min(self._steps(r, len(self.details)) for r in self.details) < LEAST_STEPS:
            return 'The run is too short to spare steps for them.'
        return None

    def run(self, layout: Layout, safe: Augmentation, device: torch.device) -> Outcome:
        def without_trials(reason: str) -> Outcome:
            choice = Choice('Trials', 'None, so safe rules decide', reason)
            return Outcome(next(iter(self.details)), safe, choice)

        if obstacle := self._obstacle():
            return without_trials(obstacle)
        with outside_a_run():
            try:
                trials = [self.kind(r, self.learner(r), self.data, device) for r in self.details]
            except InputError:  # the plan may yet be given a local file of the weights
                return without_trials('The pretrained weights could not be downloaded.')
            self._load(trials)
            report = self._round(trials, len(trials), 'Trials')
            finalists = self._best_two(trials)
            report += ' Then ' + self._round(finalists, 2, 'Final trials')
            holder, rival = finalists[0], finalists[-1]
            winner = rival if self._standing(rival).displaces(self._standing(holder)) else holder
            if winner.counts.score < LEAST_SCORE:
                return without_trials(f'Trials learnt too little to judge by: {report}')
            augmentation = tested_augmentation(winner, layout, safe)
        images = f'{len(winner.held_out)} held-out training images'
        choice = Choice(
            'Trials',
            f'{winner.recipe} won'.capitalize(),
            f'The {winner.measure} on {images}: {report}',
        )
        return Outcome(winner.recipe, augmentation, choice)

    def _step_cost(self, recipe: Recipe) -> float:
        """Only its ratios matter, and they are the same on any device."""
        return recipe.batch_pixels(CPU) * recipe.network(self.preset).cost

    def _standing(self, trial: Trial) -> Standing:
        area = statistics.fmean(trial.recipe.area(each.size) for each in self.data.train)
        cost = area * trial.recipe.network(self.preset).cost
        return Standing(trial.counts, self.details[trial.recipe], cost)

    def _best_two(self, trials: list[Trial]) -> list[Trial]:
        """In the order in which they were proposed."""
        lacks = {trial: 1 - self._standing(trial).outlook for trial in trials}
        best = sorted(trials, key=lacks.__getitem__)[:2]
        return [t for t in trials if t in best and lacks[t] <= HOPELESS * lacks[best[0]]]

    def _steps(self, recipe: Recipe, rivals: int) -> int:
        return int(self.round_cost / max(rivals, 2) / self._step_cost(recipe))

    def _round(self, trials: list[Trial], rivals: int, title: str) -> str:
        steps = [self._steps(each.recipe, rivals) for each in trials]
        for _ in progress(itertools.chain(*map(Trial.train, trials, steps)), title, sum(steps)):
            pass
        scores = (f'{t.recipe} {t.counts.score:.3f} after {t.steps} steps' for t in trials)
        return ', '.join(scores) + '.'

    def _load(self, trials: list[Trial]) -> None:
        """Each image is decoded once, for all scales."""
        recipes = [each.recipe for each in trials]
        largest = statistics.fmean(max(r.area(s.size) for r in recipes) for s in self.data.train)
        trained, scored = (self.data.split(f'tune_{part}') for part in ('train', 'val'))
        trained = _some(trained, min(TRAINED, TRAINED_PIXELS / largest))
        scored = _some(scored, min(SCORED, SCORED_PIXELS / min(largest, SCORED_SIDE**2)))
        resizers = {recipe.long_side: Compose(recipe.resize) for recipe in recipes}
        for sample in self.kind.load(self.data, trained):
            scaled = {side: resize(dict(sample)) for side, resize in resizers.items()}
            for trial in trials:
                trial.images.append(scaled[trial.recipe.long_side])
        held_out = [_part_to_score(each, recipes) for each in self.kind.load(self.data, scored)]
        for trial in trials:
            trial.held_out = held_out


def _some(samples: list[Sample], limit: float) -> list[Sample]:
    return [samples[index] for index in cover_classes(samples, math.ceil(limit))]


def _part_to_score(sample: transforms.Sample, recipes: Sequence[Recipe]) -> HeldOut:
    """Its cost is bounded, however large the image is."""
    size = sample['img'].shape[:2]
    finest = round(max(size) * max(zoom_for(size, recipe.long_side) for recipe in recipes))
    if max(size) > 2 * finest:
        sample = transforms.ResizeLongSide(2 * finest)(sample)
    image, labels = sample['img'], sample['gt_seg_map']
    side = math.ceil(SCORED_SIDE * max(labels.shape) / finest)
    outline = np.argwhere(labels[:, 1:] != labels[:, :-1])
    centre = outline[len(outline) // 2] if len(outline) else np.zeros(2, int)
    top, left = np.clip(centre - side // 2, 0, np.maximum(np.subtract(labels.shape, side), 0))
    part = np.s_[top : top + side, left : left + side]
    ids = sample['gt_object_ids'][part].copy() if 'gt_object_ids' in sample else None
    return HeldOut(image[part].copy(), labels[part].copy(), ids, labels.shape)
