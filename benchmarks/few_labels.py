"""The `instant` preset on a few labelled images, beside a linear probe and U-Net.

Each finished row goes into few_labels.json and is skipped from then on, so the command can be
stopped and started again.
"""

import argparse
import dataclasses
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets
import runs
import torch
import torch.nn.functional as F
from huggingface_hub.constants import HF_HOME
from mmengine.dataset import Compose
from mmengine.registry import init_default_scope
from PIL import Image

from mmpca.datasets.samples import Data, Sample
from mmpca.datasets.transforms import own_pipeline
from mmpca.engine.loading import build_model
from mmpca.evaluation import ShapeIoUMetric
from mmpca.planning.instant import PATCH, plan_instant
from mmpca.planning.options import PlanOptions
from mmpca.planning.schedule import CPU
from mmpca.planning.semantic import SemanticPlanner
from mmpca.planning.teacher import label_with
from mmpca.shape.scores import Scores
from mmpca.training import views as features
from mmpca.training.closed_form import View, fit_head
from mmpca.training.ridge import RidgeSums
from mmpca.utils.devices import choose_device
from mmpca.utils.precision import tune_model
from mmpca.utils.tables import markdown_table

SETS = ('horses', 'kvasir', 'carvana', 'camvid')
UNET_STEPS, UNET_VALIDATED = 300, 10
ROUNDS = 3
# Every row scores the same test images, so their features must stay in the cache.
features.CACHE_BYTES = 2**34

# From a view to its logits.
Probe = Callable[[View], torch.Tensor]


class Instant:
    """The preset's planned network, with the features of any of the data's images."""

    def __init__(self, data: Data, samples: list[Sample]) -> None:
        plan = plan_instant(dataclasses.replace(data, samples=samples), {})
        self.config, self.data = plan.config(), data
        self.model = build_model(self.config, None)
        self.model.init_weights()
        tune_model(self.model)
        self.head, self.cache = self.model.eval().decode_head, features.FeatureCache(self.model)

    def views(self, samples: list[Sample], training: bool = False) -> Iterator[Sequence[View]]:
        pipeline = Compose(own_pipeline(self.config.train_pipeline))
        packed: Any = (pipeline(each.info()) for each in samples)
        mirror = training and self.config.custom_hooks[0].mirror
        return features.views_of(self.model, packed, mirror, self.cache)

    def logits(self, view: View) -> torch.Tensor:
        inputs = view.features.float().permute(2, 0, 1)[None], view.image[None]
        return self.head(inputs, view.image.shape[1:])[0]

    @torch.no_grad()
    def scores(self, methods: dict[str, Probe], samples: list[Sample]) -> dict[str, float]:
        """IoU, or for several classes mIoU, at the masks' own resolution."""
        metrics = {name: ShapeIoUMetric() for name in methods}
        for sample, [view] in zip(samples, self.views(samples), strict=True):
            for name, method in methods.items():
                labels = Scores(method(view).numpy(), view.labels.shape).labels(sample.size)
                metrics[name].dataset_meta = dict(classes=self.data.classes)
                result = dict(sample.info(), pred_sem_seg=dict(data=torch.from_numpy(labels)))
                metrics[name].process({}, [result])
        key = 'IoU' if len(self.data.classes) == 2 else 'mIoU'
        return {name: round(m.compute_metrics(m.results)[key], 4) for name, m in metrics.items()}


def linear_probe(views: Iterable[View], num_classes: int, penalty: int) -> Probe:
    """It predicts each class's share of each patch, which is then enlarged bilinearly."""

    def sums(view: View) -> RidgeSums:
        planes = torch.from_numpy(view.labels) == torch.arange(num_classes)[:, None, None]
        shares = F.avg_pool2d(planes.float(), PATCH, ceil_mode=True).flatten(1).T
        weights = shares.sum(1)
        targets = shares / weights[:, None].clamp(min=1e-6)
        return RidgeSums.of(view.features.flatten(0, 1), targets, weights)

    total = reduce(RidgeSums.plus, map(sums, views))
    layer = total.solve(penalty * total.variance)

    def logits(view: View) -> torch.Tensor:
        coarse = F.linear(view.features.float(), *layer).permute(2, 0, 1)
        return F.interpolate(coarse[None], scale_factor=PATCH, mode='bilinear')[0]

    return logits


def instant_row(data: Data, samples: list[Sample]) -> dict[str, object]:
    instant = Instant(data, samples)
    fit = fit_head(instant.head, instant.views(samples, training=True))
    seen = chain.from_iterable(instant.views(samples, training=True))
    methods = dict(instant=instant.logits, probe=linear_probe(seen, len(data.classes), fit.penalty))
    return instant.scores(methods, data.test) | dict(left_out=fit.score)


def unet_row(root: Path, name: str, order: list[int], count: int) -> dict[str, Any]:
    """It validates on further training images, which is a help that `instant` does not get."""
    config = presets.config_of(root, name, 'unet', UNET_STEPS)
    config.train_dataloader.dataset.update(split='train', indices=order[:count])
    config.val_dataloader.dataset.update(split='train', indices=order[count:][:UNET_VALIDATED])
    config.train_cfg.val_interval = UNET_STEPS // 10
    with tempfile.TemporaryDirectory() as folder:
        stopwatch = runs.run(config, Path(folder, 'unet'))
    key = 'mIoU' if 'mIoU' in stopwatch.scores else 'IoU'
    to_best, _ = max(stopwatch.validations, key=lambda each: each[1][key])
    return dict(
        unet=stopwatch.scores[key],
        unet_seconds=round(stopwatch.seconds),
        unet_seconds_to_best=round(to_best),
    )


def write_folder(root: Path, labelled: list[Sample], unlabelled: Sequence[Sample] = ()) -> None:
    for part in 'images', 'masks':
        (root / part).mkdir(parents=True, exist_ok=True)
    for sample in (*labelled, *unlabelled):
        shutil.copy(sample.path, root / 'images')
    for sample in labelled:
        Image.fromarray(sample.stored_labels()).save(root / f'masks/{sample.path.stem}.png')


def command_seconds(checkout: Path, samples: list[Sample]) -> dict[str, float]:
    """CPU-seconds of `mmpca train` from an empty cache, and again with the last sample too."""
    row = {}
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary, 'data')
        changed = dict(PYTHONPATH=str(checkout), XDG_CACHE_HOME=temporary, HF_HOME=HF_HOME)
        for name, labelled in ('fit', samples[:-1]), ('refit', samples):
            write_folder(root, labelled)
            (root / 'train.txt').write_text(''.join(f'{each.path.stem}\n' for each in labelled))
            command = f'-X importtime -m mmpca train data --preset instant --work-dir {name}'
            start = sum(os.times()[2:4])
            done = subprocess.run(
                [sys.executable, *command.split()],
                cwd=temporary,
                env=os.environ | changed | dict(OMP_NUM_THREADS='1'),
                capture_output=True,
                check=True,
            )
            row[name] = sum(os.times()[2:4]) - start
            imports = sum(map(int, re.findall(rb'import time: +(\d+)', done.stderr))) / 1e6
            row[f'{name}_less_imports'] = row[name] - imports
    return row


def timed_row(samples: list[Sample], earlier: Path) -> dict[str, object]:
    """This checkout and an earlier one in turn. Imports are timed by the clock, so be idle."""
    checkouts = dict(now=Path(__file__).parents[1].absolute(), earlier=earlier.absolute())
    rounds = [{n: command_seconds(c, samples) for n, c in checkouts.items()} for _ in range(ROUNDS)]
    seconds = {}
    for part in rounds[0]['now']:
        now, then = (statistics.median(each[name][part] for each in rounds) for name in checkouts)
        seconds[part] = dict(now=round(now, 1), earlier=round(then, 1), ratio=round(now / then, 2))
        print(f'{part}: {now:.1f} CPU-seconds against {then:.1f}, a ratio of {now / then:.2f}')
    return dict(seconds=seconds)


def taught_row(data: Data, samples: list[Sample]) -> dict[str, Any]:
    """`instant` and then `--teacher`, on a copy in which the other training images have no mask."""
    with tempfile.TemporaryDirectory() as temporary:
        root, work = Path(temporary, 'data'), Path(temporary)
        write_folder(root, samples + data.test, data.train)
        (root / 'test.txt').write_text(''.join(f'{each.path.stem}\n' for each in data.test))
        options: dict[str, Any] = dict(partly_labelled=True)
        few = mmpca.read_data(root, **options)
        config = plan_instant(few, options).config()
        config.update(test_cfg=None, test_dataloader=None, test_evaluator=None)
        runs.run(config, work / 'teacher')
        labels = label_with(str(work / 'teacher/model.safetensors'), few, work)
        plan = SemanticPlanner(few, PlanOptions(data=options), choose_device(), CPU, labels).plan()
        stopwatch = runs.run(plan.config(), work / 'taught')
    score = stopwatch.scores.get('mIoU', stopwatch.scores['IoU'])
    return dict(taught=score, taught_seconds=round(stopwatch.seconds))


def table(results: dict[str, Any]) -> str:
    columns = ('instant', 'left_out', 'probe', 'unet', 'taught')
    rows = []
    for name, own in results.items():
        for count in dict.fromkeys(key.partition('/')[0] for key in own):
            draws = [run for key, run in own.items() if key.partition('/')[0] == count]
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
    add('--draws', type=int, default=3)
    add('--unet', action='store_true', help='also train U-Net on the same labels')
    add('--taught', action='store_true', help='also teach `fast` from them')
    add('--earlier', type=Path, help='a checkout to time a fit against, and one with a label more')
    add('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    options = parser.parse_args()
    init_default_scope('mmseg')

    def run(
        name: str,
        key: str,
        column: str,
        task: Callable[..., Mapping[str, object]],
        *arguments: object,
    ) -> None:
        if column not in runs.read_results(options.results).get(name, {}).get(key, {}):
            runs.record(options.results, name, key, task(*arguments))

    for name in options.sets:
        data = presets.data_of(options.data, name)
        for count in options.labels:
            for draw in range(1 if count == 'all' else options.draws):
                order = np.random.default_rng(draw).permutation(len(data.train)).tolist()
                size, key = len(order) if count == 'all' else int(count), f'{count}/{draw}'
                samples = [data.train[index] for index in order[:size]]
                run(name, key, 'instant', instant_row, data, samples)
                if count == 'all':  # presets.py has U-Net's row
                    continue
                if options.unet:
                    run(name, key, 'unet', unet_row, options.data, name, order, size)
                if options.taught:
                    run(name, key, 'taught', taught_row, data, samples)
                if options.earlier:
                    more = [*samples, data.train[order[size]]]
                    run(name, key, 'seconds', timed_row, more, options.earlier)
    print(table(runs.read_results(options.results)))


if __name__ == '__main__':
    main()
