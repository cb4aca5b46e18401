"""Whether ten labels chosen by the model's uncertainty beat twenty random ones.

In two pools, one image in twenty shows a car and the others horses. The cars are a rare kind of the
one foreground, or a class of their own, and half of the scored images. The other two pools are
ordinary data sets. The model is `instant`, and all images are from training splits. Finished draws
are skipped.
"""

import argparse
import dataclasses
import functools
import statistics
from pathlib import Path

import mmpca  # noqa: F401  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets
import runs
import torch
from few_labels import Instant
from mmengine.registry import init_default_scope

from mmpca.engine.suggestions import uncertainty
from mmpca.evaluation.class_scores import ClassScores
from mmpca.shape.overlap import count_pairs
from mmpca.training.closed_form import View, fit_head
from mmpca.utils.tables import markdown_table

POOL, SCORED, RARE = 60, 20, 3
# So many random labels to start from, and so many more in each round of choosing.
FIRST, ROUNDS = 3, (4, 3)
POOLS = ('rare kind', 'rare class', 'camvid', 'dubai')
COLUMNS = ('10 chosen', '10 random', '20 random')


@functools.cache
def views_of(root: Path, name: str, count: int) -> list[View]:
    data = presets.data_of(root, name)
    order = np.random.default_rng(0).permutation(len(data.train))[:count]
    samples = [data.train[index] for index in order]
    return [view for [view] in Instant(data, samples[:1]).views(samples)]


@functools.cache
def pool_of(root: Path, name: str) -> tuple[list[View], list[View], Instant]:
    """The pool, the scored images, and a model for their classes."""
    if name in presets.SETS:
        data, views = presets.data_of(root, name), views_of(root, name, POOL + SCORED)
        return views[SCORED:], views[:SCORED], Instant(data, data.train[:1])
    data, half = presets.data_of(root, 'horses'), SCORED // 2
    horses = views_of(root, 'horses', POOL - RARE + half)
    cars = views_of(root, 'carvana', RARE + half)
    if name == 'rare class':
        cars = [view._replace(labels=2 * view.labels) for view in cars]
        first = dataclasses.replace(data.train[0], class_pixels=[*data.train[0].class_pixels, 0])
        data = dataclasses.replace(data, classes=['background', 'horse', 'car'], samples=[first])
    return horses[half:] + cars[half:], horses[:half] + cars[:half], Instant(data, data.train[:1])


@torch.no_grad()
def draw_row(root: Path, name: str, draw: int) -> dict[str, float]:
    pool, scored, instant = pool_of(root, name)
    pool = [pool[index] for index in np.random.default_rng(draw).permutation(len(pool))]

    def doubt(index: int) -> float:
        return uncertainty(instant.logits(pool[index]).softmax(0).amax(0).numpy())

    chosen = list(range(FIRST))
    for count in ROUNDS:
        fit_head(instant.head, ([pool[index]] for index in chosen))
        chosen += sorted(set(range(len(pool))) - set(chosen), key=doubt)[-count:]
    row = {}
    for column, indices in zip(COLUMNS, (chosen, range(10), range(20)), strict=True):
        fit_head(instant.head, ([pool[index]] for index in indices))
        pairs = []
        for view in scored:
            height, width = view.labels.shape
            predicted = instant.logits(view).max(0).indices[:height, :width]
            pairs += count_pairs(view.labels, predicted.numpy())
        row[column] = round(ClassScores.from_pairs(instant.data.classes, pairs, 255).mean_iou, 4)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path, help="the folder of the data sets' folders")
    parser.add_argument('--pools', nargs='+', choices=POOLS, default=POOLS)
    parser.add_argument('--draws', type=int, default=5)
    parser.add_argument('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    options = parser.parse_args()
    init_default_scope('mmseg')
    for name in options.pools:
        for draw in range(options.draws):
            if str(draw) not in runs.read_results(options.results).get(name, {}):
                runs.record(options.results, name, str(draw), draw_row(options.data, name, draw))
    rows = [
        [name, *(f'{statistics.fmean(row[key] for row in draws.values()):.3f}' for key in COLUMNS)]
        for name, draws in runs.read_results(options.results).items()
    ]
    print(markdown_table(['Pool', *COLUMNS], rows))


if __name__ == '__main__':
    main()
