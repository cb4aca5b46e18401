"""One candidate's network as it learns. It takes no Runner, since it logs and saves nothing."""

import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmseg.registry import PARAM_SCHEDULERS
from mmseg.structures import SegDataSample

from ..datasets import transforms
from ..datasets.masks.coding import IGNORE
from ..datasets.objects import read_objects
from ..datasets.samples import Data, Sample
from ..evaluation.headline import ImageCounts
from ..evaluation.object_metric import without
from ..objects.found import Objects
from ..objects.matching import TrueObject, match_objects
from ..shape.overlap import count_pairs
from ..utils.precision import best_dtype
from .plan import Settings
from .probe import loaded, pretrained
from .recipe import LOAD_IMAGE, LOAD_MASK, LOAD_OBJECTS, PACK, Recipe, zoom_for
from .schedule import SCHEDULER

# A young network is unsure of all its objects, so it is judged at the best of these scores.
YOUNG_THRESHOLDS = (0.1, 0.2, 0.3)

# The (true label, predicted label, pixels) of each held-out image.
Pairs = list[list[tuple[int, int, int]]]
View = Callable[[np.ndarray], np.ndarray]


class Learner(NamedTuple):
    """How a recipe is trained. `random_steps` lead from a loaded sample to a packed one."""

    model: Settings
    optimiser: Settings
    random_steps: list[Settings]
    batch_size: int


class HeldOut(NamedTuple):
    """An image, its labels and any object ids, or a part of them. `size` is that of the whole."""

    image: np.ndarray
    labels: np.ndarray
    ids: np.ndarray | None
    size: tuple[int, ...]


class Trial:
    """`images` and `held_out` are filled before it trains. `counts` are those of its last score."""

    measure = 'class IoU'
    loading: Sequence[Settings] = (LOAD_IMAGE, LOAD_MASK)
    counts: ImageCounts

    def __init__(self, recipe: Recipe, learner: Learner, data: Data, device: torch.device) -> None:
        self.recipe, self.learner, self.classes = recipe, learner, data.classes
        self.images: list[transforms.Sample] = []
        self.held_out: list[HeldOut] = []
        self.pairs: Pairs = []
        self.steps = 0
        torch.default_generator.manual_seed(0)
        # float16 would need a loss scale.
        precision = 'float32' if best_dtype(device) == torch.float16 else 'auto'
        self.model = pretrained(learner.model, data, device, precision)

    @classmethod
    def load(cls, data: Data, samples: list[Sample]) -> Iterator[transforms.Sample]:
        return loaded(data, samples, cls.loading)

    def train(self, steps: int) -> Iterator[None]:
        """Go on for a whole schedule of `steps`, and then score. Yields after each step."""
        np.random.seed(self.steps)
        torch.default_generator.manual_seed(self.steps)
        augment = Compose(self.learner.random_steps)
        optimiser = build_optim_wrapper(self.model, self.learner.optimiser)
        schedule = PARAM_SCHEDULERS.build(dict(SCHEDULER, optimizer=optimiser, end=steps))
        passes = (np.random.permutation(len(self.images)) for _ in itertools.count())
        order = itertools.chain.from_iterable(passes)
        self.model.train()
        for _ in range(steps):
            chosen = itertools.islice(order, self.learner.batch_size)
            batch = pseudo_collate([augment(dict(self.images[index])) for index in chosen])
            self.model.train_step(batch, optimiser)
            schedule.step()
            yield
        self.steps += steps
        self._score()

    def predict(self, view: View = np.asarray) -> Pairs:
        """On a view of each held-out image, such as its mirror image."""
        return [self._pairs(view(each.labels), self._result(each, view)) for each in self.held_out]

    def class_iou(self, pairs: Pairs) -> float:
        return ImageCounts.from_pairs(self.classes, pairs).score

    def _score(self) -> None:
        self.pairs = self.predict()
        self.counts = ImageCounts.from_pairs(self.classes, self.pairs)

    @torch.no_grad()
    def _result(self, held_out: HeldOut, view: View = np.asarray) -> SegDataSample:
        image = np.ascontiguousarray(view(held_out.image))
        sample = dict(img=image, ori_shape=image.shape[:2], img_shape=image.shape[:2])
        if self.recipe.long_side:
            side = round(max(image.shape[:2]) * zoom_for(held_out.size, self.recipe.long_side))
            sample = transforms.ResizeLongSide(side)(sample)
        [result] = self.model.eval().test_step(pseudo_collate([Compose([PACK])(sample)]))
        return result

    def _pairs(self, labels: np.ndarray, result: SegDataSample) -> list[tuple[int, int, int]]:
        found = count_pairs(np.ascontiguousarray(labels), result.pred_sem_seg.data[0].cpu().numpy())
        return [pair for pair in found if pair[0] < len(self.classes)]


class ObjectTrial(Trial):
    """To save a fit, its whole shapes are coded in the general basis."""

    measure = 'ObjectAccuracy'
    loading = (LOAD_IMAGE, LOAD_MASK, LOAD_OBJECTS)

    @classmethod
    def load(cls, data: Data, samples: list[Sample]) -> Iterator[transforms.Sample]:
        objects = (dict(objects=[each[:3] for each in own]) for own in read_objects(data, samples))
        return loaded(data, samples, cls.loading, objects)

    def _score(self) -> None:
        self.model.decode_head.thresholds[0] = statistics.median(YOUNG_THRESHOLDS)
        self.pairs, rows = [], []
        for each in self.held_out:
            result, truth, unlabelled = self._result(each), _truth(each), each.labels == IGNORE
            self.pairs.append(self._pairs(each.labels, result))
            found = (without(unlabelled, result.separate(least)) for least in YOUNG_THRESHOLDS)
            rows.append([match_objects(truth, own).accuracies.mean() for own in found])
        best = np.array(rows)[:, [np.mean(rows, 0).argmax()]]
        # Pooled over unions of 1, they give the mean over images.
        self.counts = ImageCounts(best, np.ones_like(best))


def _truth(held_out: HeldOut) -> list[TrueObject]:
    assert held_out.ids is not None
    labels = np.zeros(int(held_out.ids.max()) + 1, np.uint8)
    labels[held_out.ids] = held_out.labels
    objects = Objects(held_out.ids.astype(np.int32), labels[1:]).at_least(1)
    pairs = zip(objects.labels.tolist(), objects.run_lengths(), strict=True)
    return [(label, counts, False) for label, counts in pairs]
