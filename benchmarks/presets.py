"""The presets of `mmpca train FOLDER` against U-Net and LR-ASPP, on eight data sets.

    python benchmarks/presets.py train DATA [--sets stare ...] [--models fast unet ...]
    python benchmarks/presets.py candidates DATA [--sets stare ...]
    python benchmarks/presets.py time DATA
    python benchmarks/presets.py table [--picture FILE.png]

Each finished run adds a row to rivals.json, with its hardware. A run that has a row is skipped, so
the command can be stopped and started again. A rival gets our losses, precision and augmentation,
and the steps that a CPU takes in a multiple of the time of `fast`, trials included. U-Net runs on
two plans of its own, and the better one is the one to beat. A GPU only does the same steps sooner.
`candidates` trains in full the plans that lost the trials of `fast`.
"""

import argparse
import math
import statistics
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets_peers  # noqa: F401
from matplotlib.figure import Figure
from mmengine.config import Config
from mmengine.registry import init_default_scope
from runs import Bench, Results, conditions, read_results, record

from mmpca.benchmarking.timing import time_in_turn
from mmpca.datasets.reading import read_data
from mmpca.datasets.samples import Data
from mmpca.engine.export import write_onnx
from mmpca.engine.predictor import Predictor
from mmpca.models.grid_head import DEFAULT_LOSSES
from mmpca.planning.options import PlanOptions
from mmpca.planning.plan import Settings
from mmpca.planning.planner import make_plan
from mmpca.planning.presets import PRESETS, RESNET
from mmpca.planning.recipe import Recipe
from mmpca.planning.schedule import CPU
from mmpca.planning.semantic import SemanticPlanner
from mmpca.utils.devices import choose_device
from mmpca.utils.tables import markdown_table

# Building, land, road, vegetation and water.
DUBAI = [(60, 16, 152), (132, 41, 246), (110, 193, 228), (254, 221, 58), (226, 169, 41)]
# The folder, its options for `read_data`, and the score that is customary for it.
SETS: dict[str, tuple[str, dict[str, Any], str]] = {
    'stare': ('stare', {}, 'Dice'),
    'horses': ('weizmann_horse_db', {}, 'IoU'),
    'crackforest': ('crackforest', {}, 'Dice'),
    'kvasir': ('kvasir', {}, 'Dice'),
    'carvana': ('carvana', {}, 'Dice'),
    # Black and grey are both unlabelled.
    'dubai': (
        'dubai',
        dict(mask_values=[(0, 0, 0), *DUBAI], reduce_zero_label=True, ignore_index=(155,) * 3),
        'mIoU',
    ),
    'camvid': ('camvid11', dict(ignore_index=11), 'mIoU'),
    'carparts': ('carparts', {}, 'mIoU'),
}


class Rival(NamedTuple):
    """`time` is a multiple of that of `fast`."""

    title: str
    network: Settings
    time: int
    is_coarse: bool = False


UNET = dict(type='SmpNetwork', architecture='Unet', encoder=RESNET)
RIVALS = {
    'unet': Rival('U-Net', UNET, 3),
    'unet-coarse': Rival('U-Net, coarser plan', UNET, 3, is_coarse=True),
    'lraspp': Rival('LR-ASPP', dict(type='LiteNetwork'), 1),
}
MODELS = (*PRESETS, *RIVALS)
# head_swap.py starts from this one. It is in no table.
TRAINABLE = RIVALS | {
    'deeplabv3plus': Rival('DeepLabV3+', dict(UNET, architecture='DeepLabV3Plus'), 1)
}
ENCODER_RATE, DECODER_RATE = 1e-3, 3e-3
TIMED_IMAGES = 3


@cache
def data_of(root: Path, name: str) -> Data:
    return read_data(root / SETS[name][0], **SETS[name][1])


def planned(bench: Bench, name: str, preset: str) -> Config:
    data = data_of(bench.data, name)  # the first survey of the files is no part of the time
    return bench.planned(name, data.root, PlanOptions(preset, bench.steps, data=SETS[name][1]))


def following(root: Path, name: str, recipe: Settings | None, steps: int | None) -> Config:
    """The plan for a recipe. With none and few steps, it is that of the safe rules."""
    options = PlanOptions((recipe or {}).get('preset', 'fast'), steps, data=SETS[name][1])
    return make_plan(root / SETS[name][0], options, recipe=recipe, budget=CPU).config()


def config_of(
    root: Path, name: str, model: str, steps: int | None = None, recipe: Settings | None = None
) -> Config:
    """A rival's plan. It starts from the `recipe` of `fast`, or else from the safe rules."""
    rival, recipe = TRAINABLE[model], recipe or following(root, name, None, 1).plan_recipe
    usual_side = statistics.median(max(each.size) for each in data_of(root, name).train)
    geometry = _own_geometry(recipe, rival.is_coarse, usual_side)
    config = following(root, name, {**recipe, **geometry}, steps)
    classes = config.model.decode_head.num_classes
    config.model.decode_head = dict(
        type='LogitsHead', num_classes=classes, loss_decode=list(DEFAULT_LOSSES), dropout_ratio=0
    )
    config.model.backbone = dict(rival.network, classes=classes)
    config.optim_wrapper.optimizer.lr = DECODER_RATE
    factor = dict(lr_mult=ENCODER_RATE / DECODER_RATE)
    config.optim_wrapper.paramwise_cfg.custom_keys = dict(encoder=factor)
    return config


def _own_geometry(recipe: Settings, is_coarse: bool, usual_side: float) -> Settings:
    """The coarser plan gives a slow network more steps. Thin shapes cannot be shrunk for that."""
    if recipe['is_thin']:
        return dict(crop=(96, 96) if is_coarse else (160, 160))
    if not is_coarse:
        return dict(crop=(256, 256))
    return dict(long_side=round((recipe['long_side'] or usual_side) * 2 / 3), crop=(192, 192))


def last_checkpoint(work_dir: Path) -> Path | None:
    return max(work_dir.glob('iter_*.pth'), key=lambda path: path.stat().st_mtime, default=None)


def train(bench: Bench, name: str, model: str) -> None:
    if model in PRESETS:
        bench.train(name, model, planned(bench, name, model))
        return
    ours = planned(bench, name, 'fast')
    config = config_of(bench.data, name, model, recipe=ours.plan_recipe)
    bench.train(name, model, config, **bench.give_time(config, ours, TRAINABLE[model].time))


def train_candidates(bench: Bench, name: str) -> None:
    chosen, options = planned(bench, name, 'fast').plan_recipe, PlanOptions(data=SETS[name][1])
    planner = SemanticPlanner(data_of(bench.data, name), options, choose_device(), CPU)
    for recipe, _ in planner.candidates():
        if recipe != Recipe.from_stored(chosen) and not bench.is_done(name, str(recipe)):
            config = following(bench.data, name, {**chosen, **recipe._asdict()}, bench.steps)
            bench.train(name, str(recipe), config)


def exported(bench: Bench, name: str, model: str) -> Path | None:
    """With random weights if the model was not trained here. None if it has no plan yet."""
    path, rows = bench.work_dir / name / f'{model}.onnx', read_results(bench.results).get(name, {})
    if not (recipe := rows.get(model if model in PRESETS else 'fast', {}).get('recipe')):
        return None
    if model in PRESETS:
        config = following(bench.data, name, recipe, 1)
    else:
        config = config_of(bench.data, name, model, 1, recipe)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_onnx(Predictor(config, last_checkpoint(path.with_suffix('')), 'cpu'), path)
    return path


def time_models(bench: Bench, name: str, models: list[str]) -> None:
    """From a decoded test image to its labels, exported and in the fastest runtime."""
    samples, tasks = data_of(bench.data, name).test, {}
    images = [each.photo() for each in samples[:: math.ceil(len(samples) / TIMED_IMAGES)]]
    for model in models:
        if path := exported(bench, name, model):
            tasks[model] = partial(predict_each, mmpca.load(path, 'cpu'), images)
    for model, seconds in time_in_turn(tasks, rounds=9, seconds=4).items():
        timing = dict(milliseconds=round(1000 * seconds / len(images), 1))
        record(bench.results, name, model, {'inference': timing | conditions(device_name='cpu')})


def predict_each(predictor: Predictor, images: list[np.ndarray]) -> None:
    for image in images:
        predictor(image, scale='photo' if predictor.spec.long_side else None)


def _title(model: str) -> str:
    return RIVALS[model].title if model in RIVALS else model


def table(results: Results) -> str:
    rows = [
        [name, measure, *(_cell(results.get(name, {}).get(model, {}), measure) for model in MODELS)]
        for name, (_, _, measure) in SETS.items()
    ]
    return markdown_table(['Data', 'Score', *map(_title, MODELS)], rows)


def _cell(row: Settings, measure: str) -> str:
    score = (
        f'{row["scores"][measure]:.3f} after {row["steps"]} steps'
        if 'scores' in row
        else 'not trained'
    )
    return score + (f', {row["inference"]["milliseconds"]} ms' if 'inference' in row else '')


def draw(results: Results, path: Path) -> None:
    """Accuracy against inference time, with a panel for each data set."""
    timed = {name: rows for name, rows in results.items() if 'inference' in rows.get('fast', {})}
    if not timed:
        raise SystemExit('No model has been timed: first run `presets.py time DATA`.')
    columns = min(len(timed), 4)
    lines = math.ceil(len(timed) / columns)
    figure, keys = Figure((max(2.8 * columns, 7), 2.6 * lines + 0.5), layout='constrained'), {}
    for place, (name, rows) in enumerate(timed.items(), 1):
        panel, measure = figure.add_subplot(lines, columns, place), SETS[name][2]
        for number, (model, marker) in enumerate(zip(MODELS, 'os^vD', strict=True)):
            if {'inference', 'scores'} <= set(row := rows.get(model, {})):
                point = row['inference']['milliseconds'], row['scores'][measure]
                [keys[_title(model)]] = panel.plot(*point, marker, color=f'C{number}')
        panel.set(title=name, xlabel='Inference (ms)', ylabel=measure)
        panel.margins(0.15)
        panel.set_xlim(left=0)
        panel.spines[['top', 'right']].set_visible(False)
    figure.legend(keys.values(), keys, loc='outside lower center', ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=100)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add('action', choices=('train', 'candidates', 'time', 'table'))
    Bench.add_options(parser, 'rivals')
    add('--sets', nargs='+', choices=SETS, default=list(SETS))
    add('--models', nargs='+', choices=(*PRESETS, *TRAINABLE), default=list(MODELS))
    add('--picture', type=Path, help='draw accuracy against inference time into this file')
    options = parser.parse_args(arguments)
    init_default_scope('mmseg')
    bench = Bench.of(options)
    if options.action in ('train', 'candidates'):
        bench.require_comparable_rows()
    for name in options.sets:
        if options.action == 'candidates':
            train_candidates(bench, name)
        elif options.action == 'time':
            time_models(bench, name, options.models)
        for model in options.models if options.action == 'train' else ():
            if not bench.is_done(name, model):
                print(f'\n{model} on {name}', flush=True)
                train(bench, name, model)
    print(table(read_results(bench.results)))
    if options.picture:
        draw(read_results(bench.results), options.picture)


if __name__ == '__main__':
    main()
