"""Racing the candidates on held-out training images, and asking the winner what may be augmented.

All train at equal cost, upright and unmirrored. Their steps are counted, never timed, so a plan
repeats. They take no Runner, since they log nothing and save nothing.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.optimize
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmseg.registry import PARAM_SCHEDULERS

from ..datasets import transforms
from ..datasets.samples import Data, Sample
from ..datasets.splits import cover_classes, validation_part
from ..evaluation.headline import ImageCounts
from ..shape.overlap import class_ious, count_pairs
from ..utils.choices import Choice
from ..utils.classes import foreground_labels
from ..utils.errors import InputError, first_few
from ..utils.precision import best_dtype
from ..utils.progress import progress
from .candidates import Candidate
from .plan import Settings
from .presets import Preset
from .probe import loaded, outside_a_run, pretrained
from .recipe import LOAD_IMAGE, LOAD_MASK, PACK, Recipe, zoom_for
from .schedule import SCHEDULER, different_images
from .symmetry import ANY_ANGLE, SLIGHT_TURN, Augmentation, Layout, named_pairs

# The trials' steps cost this share of the shortest training on offer. With their loading and
# scoring, they then stay under a third of the whole run.
SHARE = 1 / 3
# With fewer steps for a candidate, fewer different images or a lower score, chance would decide.
LEAST_STEPS, LEAST_IMAGES, LEAST_SCORE = 30, 8, 0.05
# The most images to train on and to score, and the most pixels that they have at the finest scale.
TRAINED, TRAINED_PIXELS, SCORED, SCORED_PIXELS = 128, 2**26, 32, 2**24
# Of a larger image, a part with this side is scored.
SCORED_SIDE = 1024
# Scores tie within this share of what the better one lacks, and at most within the second number.
TIE_SHARE, TIE = 0.05, 0.005
# The runner-up is dropped too if it lacks so many times as much as the leader.
HOPELESS = 1.25
# A class is learnt with this IoU, and lost if it keeps under this share of it.
LEARNT, LOST = 0.4, 1 / 3
# Images have no up and down if turning them raises the errors by less than this factor.
TURN_TOLERANCE = 1.15

# The (true label, predicted label, pixels) of each held-out image.
Pairs = list[list[tuple[int, int, int]]]
View = Callable[[np.ndarray], np.ndarray]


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


class Trial:
    """One candidate's network as it learns."""

    def __init__(self, candidate: Candidate, race: 'Race') -> None:
        self.recipe, self.detail = candidate
        self.race, self.network = race, self.recipe.network(race.preset)
        self.images: list[transforms.Sample] = []
        self.pairs: Pairs = []
        self.steps = 0
        torch.default_generator.manual_seed(0)
        # float16 would need a loss scale.
        precision = 'float32' if best_dtype(race.device) == torch.float16 else 'auto'
        model = self.recipe.model(self.network, len(race.data.classes))
        self.model = pretrained(model, race.data, race.device, precision)

    @property
    def score(self) -> float:
        return self.race.counts(self.pairs).score

    @property
    def standing(self) -> Standing:
        area = statistics.fmean(self.recipe.area(each.size) for each in self.race.data.train)
        return Standing(self.race.counts(self.pairs), self.detail, area * self.network.cost)

    def train(self, steps: int) -> Iterator[None]:
        """Go on for a whole schedule of `steps`, and then score. Yields after each step."""
        np.random.seed(self.steps)
        torch.default_generator.manual_seed(self.steps)
        augment = Compose([*self.race.augment(self.recipe), PACK])
        optimiser = build_optim_wrapper(self.model, self.network.optimiser())
        schedule = PARAM_SCHEDULERS.build(dict(SCHEDULER, optimizer=optimiser, end=steps))
        passes = (np.random.permutation(len(self.images)) for _ in itertools.count())
        order = itertools.chain.from_iterable(passes)
        self.model.train()
        for _ in range(steps):
            chosen = itertools.islice(order, self.recipe.batch_size(self.race.on_gpu))
            batch = pseudo_collate([augment(dict(self.images[index])) for index in chosen])
            self.model.train_step(batch, optimiser)
            schedule.step()
            yield
        self.steps += steps
        self.pairs = self.predict()

    @torch.no_grad()
    def predict(self, view: View = np.asarray) -> Pairs:
        """On a view of each held-out image, such as its mirror image."""
        self.model.eval()
        pairs, pack = [], Compose([PACK])
        for image, labels, size in self.race.held_out:
            image, labels = (np.ascontiguousarray(view(each)) for each in (image, labels))
            sample = dict(img=image, ori_shape=labels.shape, img_shape=labels.shape)
            if self.recipe.long_side:
                side = round(max(labels.shape) * zoom_for(size, self.recipe.long_side))
                sample = transforms.ResizeLongSide(side)(sample)
            [result] = self.model.test_step(pseudo_collate([pack(sample)]))
            found = count_pairs(labels, result.pred_sem_seg.data[0].cpu().numpy())
            pairs.append([pair for pair in found if pair[0] < len(self.race.data.classes)])
        return pairs


class HeldOut(NamedTuple):
    """An image and its labels, or a part of them. `size` is that of the whole."""

    image: np.ndarray
    labels: np.ndarray
    size: tuple[int, ...]


class Outcome(NamedTuple):
    recipe: Recipe
    augmentation: Augmentation
    choice: Choice


class Race:
    """Two rounds of equal cost: one for all candidates, and one for the best two.

    Args:
        augment: A recipe's random steps, with no mirroring and only slight turns.
        steps: The length of the run, if the user has set it.
    """

    def __init__(
        self,
        data: Data,
        preset: Preset,
        candidates: Sequence[Candidate],
        augment: Callable[[Recipe], list[Settings]],
        steps: int | None,
        device: torch.device,
    ) -> None:
        self.data, self.preset, self.candidates, self.augment = data, preset, candidates, augment
        self.device, self.on_gpu = device, device.type != 'cpu'
        self.held_out: list[HeldOut] = []
        self.round_cost = (SHARE / 2) * min(
            self._step_cost(recipe) * min(recipe.network(preset).steps[0], steps or math.inf)
            for recipe, _ in candidates
        )

    def _obstacle(self) -> str | None:
        """Why there can be no race."""
        if (count := different_images(self.data)) < LEAST_IMAGES:
            return f'{count} different training images are too few to judge by.'
        if not 1 < sum(validation_part(self.data)) <= len(self.data.train) / 2:
            return 'The training images come from too few sources to hold some out.'
        if min(self._steps(r, len(self.candidates)) for r, _ in self.candidates) < LEAST_STEPS:
            return 'The run is too short to spare steps for them.'
        return None

    def run(self, layout: Layout, safe: Augmentation) -> Outcome:
        def without_trials(reason: str) -> Outcome:
            choice = Choice('Trials', 'None, so safe rules decide', reason)
            return Outcome(self.candidates[0].recipe, safe, choice)

        if obstacle := self._obstacle():
            return without_trials(obstacle)
        with outside_a_run():
            try:
                trials = [Trial(candidate, self) for candidate in self.candidates]
            except InputError:  # the plan may yet be given a local file of the weights
                return without_trials('The pretrained weights could not be downloaded.')
            self._load(trials)
            report = self._round(trials, len(trials), 'Trials')
            finalists = _best_two(trials)
            report += ' Then ' + self._round(finalists, 2, 'Final trials')
            holder, rival = finalists[0], finalists[-1]
            winner = rival if rival.standing.displaces(holder.standing) else holder
            if winner.score < LEAST_SCORE:
                return without_trials(f'Trials learnt too little to judge by: {report}')
            augmentation = _ask(winner, layout, safe)
        reason = f'The class IoU on {len(self.held_out)} held-out training images: {report}'
        value = f'{winner.recipe} won'.capitalize()
        return Outcome(winner.recipe, augmentation, Choice('Trials', value, reason))

    def counts(self, pairs: Pairs) -> ImageCounts:
        return ImageCounts.from_pairs(self.data.classes, pairs)

    def _step_cost(self, recipe: Recipe) -> float:
        return recipe.batch_pixels(self.on_gpu) * recipe.network(self.preset).cost

    def _steps(self, recipe: Recipe, rivals: int) -> int:
        return int(self.round_cost / max(rivals, 2) / self._step_cost(recipe))

    def _round(self, trials: list[Trial], rivals: int, title: str) -> str:
        steps = [self._steps(each.recipe, rivals) for each in trials]
        for _ in progress(itertools.chain(*map(Trial.train, trials, steps)), title, sum(steps)):
            pass
        return ', '.join(f'{t.recipe} {t.score:.3f} after {t.steps} steps' for t in trials) + '.'

    def _load(self, trials: list[Trial]) -> None:
        """Each image is decoded once, for all scales."""
        recipes = [each.recipe for each in trials]
        largest = statistics.fmean(max(r.area(s.size) for r in recipes) for s in self.data.train)
        trained, scored = (self.data.split(f'tune_{part}') for part in ('train', 'val'))
        trained = _some(trained, min(TRAINED, TRAINED_PIXELS / largest))
        scored = _some(scored, min(SCORED, SCORED_PIXELS / min(largest, SCORED_SIDE**2)))
        resizers = {recipe.long_side: Compose(recipe.resize) for recipe in recipes}
        for sample in loaded(self.data, trained, [LOAD_IMAGE, LOAD_MASK]):
            scaled = {side: resize(dict(sample)) for side, resize in resizers.items()}
            for trial in trials:
                trial.images.append(scaled[trial.recipe.long_side])
        for sample in loaded(self.data, scored, [LOAD_IMAGE, LOAD_MASK]):
            self.held_out.append(_part_to_score(sample, recipes))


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
    return HeldOut(image[part].copy(), labels[part].copy(), labels.shape)


def _best_two(trials: list[Trial]) -> list[Trial]:
    """In the order in which they were proposed."""
    lacks = {trial: 1 - trial.standing.outlook for trial in trials}
    best = sorted(trials, key=lacks.__getitem__)[:2]
    return [each for each in trials if each in best and lacks[each] <= HOPELESS * lacks[best[0]]]


def _ask(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    """A network that never saw a mirrored or turned image shows what those do to the labels."""
    if not _learnt(winner.pairs, layout.names):
        return safe
    return _ask_mirror(winner, layout, _ask_turn(winner, layout, safe))


def _ask_turn(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    if layout.placed_classes():
        return safe
    turned = winner.predict(np.rot90)
    score = winner.race.counts(turned).score
    is_as_good = 1 - score < TURN_TOLERANCE * (1 - winner.score) + TIE
    # Thin shapes always lose a little, as a young network has learnt where its own grid lies.
    is_free = is_as_good or safe.max_degrees == ANY_ANGLE
    is_lost = _lost(winner.pairs, turned, layout.names)
    return safe._replace(
        max_degrees=ANY_ANGLE if is_free and not is_lost else SLIGHT_TURN,
        rotation_reason=f'The trial scores {winner.score:.3f} upright, and {score:.3f} turned.',
    )


def _ask_mirror(winner: Trial, layout: Layout, safe: Augmentation) -> Augmentation:
    names, mirrored = layout.names, winner.predict(np.fliplr)
    labels = safe.mirror_labels
    if labels is None or _lost(winner.pairs, _swapped(mirrored, labels), names):
        labels = _counterparts(mirrored, len(names))
        if named_pairs(names) is None or layout.sided_classes(labels):
            labels = safe.mirror_labels
    if labels is None:
        return safe
    if lost := _lost(winner.pairs, _swapped(mirrored, labels), names):
        reason = f'The trial mistakes these classes in mirror images: {first_few(lost)}.'
        return safe.unmirrored(reason)
    score = winner.race.counts(_swapped(mirrored, labels)).score
    reason = f'The trial scores {winner.score:.3f}, and {score:.3f} on mirror images.'
    return safe._replace(mirror_labels=labels, mirror_reason=reason)


def _counterparts(mirrored: Pairs, count: int) -> tuple[int, ...]:
    """The class that each is taken for in a mirror image, where the two agree on that."""
    confusion = np.zeros((count, count))
    for true, predicted, pixels in itertools.chain(*mirrored):
        confusion[true, predicted] += pixels
    ious = confusion / (confusion.sum(0) + confusion.sum(1, keepdims=True) - confusion).clip(1)
    _, others = scipy.optimize.linear_sum_assignment(ious + ious.T + TIE * np.eye(count), True)
    return tuple(int(other) if others[other] == own else own for own, other in enumerate(others))


def _swapped(pairs: Pairs, labels: Sequence[int]) -> Pairs:
    return [[(labels[true], found, area) for true, found, area in each] for each in pairs]


def _learnt(pairs: Pairs, names: Sequence[str]) -> dict[int, float]:
    ious = class_ious(itertools.chain(*pairs))
    return {n: ious[n] for n in foreground_labels(names) if ious.get(n, 0) >= LEARNT}


def _lost(upright: Pairs, changed: Pairs, names: Sequence[str]) -> list[str]:
    after = class_ious(itertools.chain(*changed))
    learnt = _learnt(upright, names)
    return [names[n] for n, iou in learnt.items() if after.get(n, iou) < LOST * iou]
