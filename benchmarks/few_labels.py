"""The `instant` preset on a few labelled images, beside a linear probe and U-Net.

Each finished row goes into few_labels.json and is skipped from then on, so the command can be
stopped and started again. `--chosen` compares the images of `mmpca suggest` with random ones.
"""

import argparse
import dataclasses
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import mmpca  # noqa: F401  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets
import torch
import torch.nn.functional as F
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import RUNNERS, init_default_scope

from mmpca.datasets.samples import Data, Sample
from mmpca.datasets.transforms import own_pipeline
from mmpca.engine.loading import build_model
from mmpca.engine.suggestions import most_typical
from mmpca.evaluation import ShapeIoUMetric
from mmpca.models import views
from mmpca.models.closed_form import View, fit_head
from mmpca.models.ridge import RidgeSums
from mmpca.models.scores import Scores
from mmpca.planning.instant import plan_instant
from mmpca.tables import markdown_table

SETS = ('horses', 'kvasir', 'carvana', 'camvid')
DRAWS, UNET_STEPS = 3, 500
# `--chosen` takes so many images from a random pool, at the smaller scale.
CHOSEN, POOL = 10, 60
# Every row scores the same test images, so their features must stay in the cache.
views.CACHE_BYTES = 2**34


class Instant:
    """The preset's planned network, with the features of any of the data's images."""

    def __init__(self, data: Data, samples: list[Sample]) -> None:
        plan = plan_instant(dataclasses.replace(data, samples=samples), {})
        self.config, self.data = Config.fromstring(plan.text(), '.py'), data
        self.model = build_model(self.config, None)
        self.model.init_weights()
        self.head, self.cache = self.model.eval().decode_head, views.FeatureCache(self.model)

    def views(self, samples: list[Sample], training: bool = False) -> Iterator[Any]:
        pipeline = Compose(own_pipeline(self.config.train_pipeline))
        packed: Any = (pipeline(each.info()) for each in samples)
        mirror = training and self.config.custom_hooks[0].mirror
        return views.views_of(self.model, packed, mirror, self.cache)

    def logits(self, view: View) -> torch.Tensor:
        inputs = view.features.float().permute(2, 0, 1)[None], view.image[None]
        return self.head(inputs, view.image.shape[1:])[0]

    def probe(self, samples: list[Sample], penalty: int) -> Any:
        """From a view to logits: each class's share of each patch, enlarged bilinearly."""
        side, count = self.head.basis.patch_size, self.head.num_classes

        def sums(view: View) -> RidgeSums:
            planes = torch.from_numpy(view.labels) == torch.arange(count)[:, None, None]
            shares = F.avg_pool2d(planes.float(), side, ceil_mode=True).flatten(1).T
            weights = shares.sum(1)
            targets = shares / weights[:, None].clamp(min=1e-6)
            return RidgeSums.of(view.features.flatten(0, 1), targets, weights)

        total = reduce(RidgeSums.plus, (sums(v) for i in self.views(samples, True) for v in i))
        layer = total.solve(penalty * total.variance)

        def logits(view: View) -> torch.Tensor:
            coarse = F.linear(view.features.float(), *layer).permute(2, 0, 1)
            return F.interpolate(coarse[None], scale_factor=side, mode='bilinear')[0]

        return logits

    @torch.no_grad()
    def scores(self, methods: dict[str, Any], samples: list[Sample]) -> dict[str, float]:
        """IoU, or for several classes mIoU, at the masks' own resolution."""
        metrics = {name: ShapeIoUMetric() for name in methods}
        for sample, [view] in zip(samples, self.views(samples), strict=True):
            for name, method in methods.items():
                labels = Scores(method(view), view.labels.shape).labels(sample.size, by_area=True)
                metrics[name].dataset_meta = dict(classes=self.data.classes)
                result = dict(sample.info(), pred_sem_seg=dict(data=torch.from_numpy(labels)))
                metrics[name].process({}, [result])
        key = 'IoU' if len(self.data.classes) == 2 else 'mIoU'
        return {name: round(m.compute_metrics(m.results)[key], 4) for name, m in metrics.items()}


def instant_row(data: Data, samples: list[Sample]) -> dict[str, Any]:
    instant = Instant(data, samples)
    fit = fit_head(instant.head, instant.views(samples, training=True))
    methods = dict(instant=instant.logits, probe=instant.probe(samples, fit.penalty))
    scale = instant.config.train_pipeline[2].size
    return instant.scores(methods, data.test) | dict(left_out=fit.score, scale=scale)


def unet_row(root: Path, name: str, indices: list[int]) -> dict[str, Any]:
    config = presets.config_of(root, name, 'unet', UNET_STEPS)
    config.train_dataloader.dataset.update(split='train', indices=indices)
    config.update(val_cfg=None, val_dataloader=None, val_evaluator=None)
    config.custom_hooks = [hook for hook in config.custom_hooks if 'Best' not in hook.type]
    config.experiment_name = config.visualizer.name = f'{name}_{time.time_ns()}'
    with tempfile.TemporaryDirectory() as config.work_dir:
        runner, stopwatch = RUNNERS.build(config), presets.Stopwatch()
        runner.register_hook(stopwatch)
        runner.train()
    score = stopwatch.scores.get('mIoU', stopwatch.scores['IoU'])
    return dict(unet=score, unet_seconds=round(stopwatch.seconds))


def chosen_row(data: Data, draw: int) -> dict[str, float]:
    order = np.random.default_rng(0).permutation(len(data.train))[: 2 * POOL]
    pool = [data.train[index] for index in np.random.default_rng(draw).permutation(order)[:POOL]]
    instant = Instant(data, pool[:1])
    row: dict[str, float] = {}
    summaries = (view.features.float().mean((0, 1)) for [view] in instant.views(pool))
    typical = [pool[index] for index in most_typical(summaries, CHOSEN)]
    for name, samples in ('suggested', typical), ('random', pool[:CHOSEN]):
        fit_head(instant.head, instant.views(samples))
        row |= instant.scores({name: instant.logits}, data.test)
    return row


def table(results: dict[str, Any]) -> str:
    columns = ('instant', 'left_out', 'probe', 'unet', 'suggested', 'random')
    rows = []
    for name, runs in results.items():
        for count in dict.fromkeys(key.partition('/')[0] for key in runs):
            draws = [run for key, run in runs.items() if key.partition('/')[0] == count]
            values = ([run[key] for run in draws if run.get(key) is not None] for key in columns)
            means = [f'{statistics.fmean(each):.3f}' if each else '' for each in values]
            rows.append([name, count, str(len(draws)), *means])
    return markdown_table(['Data', 'Labels', 'Draws', *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('data', type=Path, help="the folder of the data sets' folders")
    add('--sets', nargs='+', choices=SETS, default=SETS)
    add('--labels', nargs='*', choices=('1', '5', '20', 'all'), default=('1', '5', '20', 'all'))
    add('--unet', action='store_true', help='also train U-Net on the same labels')
    add('--chosen', action='store_true')
    add('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    options = parser.parse_args()
    init_default_scope('mmseg')

    def run(name: str, key: str, column: str, task: Any, *arguments: Any) -> None:
        if column not in presets.read_results(options.results).get(name, {}).get(key, {}):
            presets.record(options.results, name, key, task(*arguments))

    for name in options.sets:
        data = presets.data_of(options.data, name)
        for count in options.labels:
            for draw in range(1 if count == 'all' else DRAWS):
                order = np.random.default_rng(draw).permutation(len(data.train)).tolist()
                indices, key = order[: None if count == 'all' else int(count)], f'{count}/{draw}'
                run(name, key, 'instant', instant_row, data, [data.train[i] for i in indices])
                if options.unet:
                    run(name, key, 'unet', unet_row, options.data, name, indices)
        for draw in range(DRAWS * options.chosen):
            run(name, f'{CHOSEN}/{draw}', 'suggested', chosen_row, data, draw)
    print(table(presets.read_results(options.results)))


if __name__ == '__main__':
    main()
