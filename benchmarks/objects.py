"""`mmpca train FOLDER --instances` against Cellpose 3 and Mask R-CNN.

    python benchmarks/objects.py DATA [--sets nuclei ...] [--models fast ...] [--cellpose PYTHON]

Each finished run adds a row to objects.json, and a run that has a row is skipped, so the command
can be stopped and started again. A rival gets the steps that a CPU takes in five times the time of
`fast`, trials included. A GPU only does the same steps sooner.
"""

import argparse
import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

import mmpca  # isort: skip  # noqa: F401  (MMSeg's models import only after it)
import numpy as np
from mmengine.config import Config
from runs import Bench, read_results, whole_seconds

from mmpca.datasets.objects import read_objects
from mmpca.datasets.samples import Data
from mmpca.evaluation.object_metric import object_scores
from mmpca.objects.found import Objects, id_map
from mmpca.objects.matching import match_objects
from mmpca.planning.objects import read_instance_data
from mmpca.planning.options import PlanOptions
from mmpca.planning.presets import PRESETS
from mmpca.utils.config_files import read_config
from mmpca.utils.tables import markdown_table

RIVALS = dict(nuclei='cellpose', particles='cellpose', carparts='maskrcnn')
MODELS = (*PRESETS, 'cellpose', 'maskrcnn')
RIVAL_TIME = 5
COLUMNS = ('mask_AP', 'ObjectAccuracy@0.5', 'ObjectAccuracy', 'CountError', 'coco/segm_mAP')


def planned(bench: Bench, name: str, preset: str) -> Config:
    return bench.planned(name, bench.data / name, PlanOptions(preset, bench.steps, instances=True))


def cellpose(bench: Bench, name: str, data: Data, python: str) -> None:
    def save(file: str, arrays: Iterable[np.ndarray]) -> None:
        np.savez(folder / file, *arrays)

    folder, ours = bench.work_dir / name / 'cellpose', planned(bench, name, 'fast')
    folder.mkdir(exist_ok=True)
    save('train', (each.photo().mean(2, np.float32) for each in data.train))
    save('test', (each.photo().mean(2, np.float32) for each in data.test))
    pairs = zip(data.train, read_objects(data, data.train), strict=True)
    save('truth', (id_map([each.counts for each in own], sample.size) for sample, own in pairs))
    [step] = bench.cpu_step_seconds(ours)
    seconds = RIVAL_TIME * whole_seconds(ours, step)
    script = Path(__file__).with_name('objects_cellpose.py')
    subprocess.run([python, script, folder, str(seconds)], check=True)
    found, matches = np.load(folder / 'found.npz').values(), []
    for ids, truth in zip(found, read_objects(data, data.test), strict=True):
        objects = Objects(ids.astype(np.int32), np.ones(ids.max(), np.uint8)).at_least(1)
        matches.append(match_objects([each[:3] for each in truth], objects))
    scores = {key: round(value, 4) for key, value in object_scores(matches).items()}
    del scores['mask_AP']  # it gives no scores to rank by
    notes = json.loads((folder / 'notes.json').read_text())
    bench.record(name, 'cellpose', scores, our_cpu_step_seconds=round(step, 3), **notes)


def mask_rcnn(data: Data) -> Config:
    """Ours, on ResNet-18. MMDet's `CocoMetric` scores it, weak detections included."""
    config = read_config('maskrcnn-pca_r50_horse')
    config.model.backbone.update(depth=18, init_cfg=dict(checkpoint='hf://timm/resnet18.tv_in1k'))
    config.model.neck.in_channels = [64, 128, 256, 512]
    for head in ('bbox_head', 'mask_head'):
        config.model.roi_head[head].num_classes = len(data.classes) - 1
    for split in ('train', 'test'):
        loader = config[f'{split}_dataloader']
        loader.update(num_workers=0, persistent_workers=False)
        del loader.dataset['masks']
        loader.dataset.update(type='InstanceFolderDataset', data_root=str(data.root), split=split)
    config.train_dataloader.dataset.pipeline.pop(3)  # a mirror would swap left and right parts
    config.train_dataloader.sampler.type = 'InfiniteSampler'
    config.train_cfg = dict(type='IterBasedTrainLoop', max_iters=100)
    config.log_processor.by_epoch = config.default_hooks.checkpoint.by_epoch = False
    config.test_evaluator = dict(type='CocoMetric', metric='segm')
    return config


def train(bench: Bench, name: str, model: str, python: str | None) -> None:
    data = read_instance_data(bench.data / name, {})  # the first survey is no part of the time
    if model in PRESETS:
        bench.train(name, model, planned(bench, name, model))
    elif model == 'maskrcnn':
        config, ours = mask_rcnn(data), planned(bench, name, 'fast')
        bench.train(name, model, config, **bench.give_time(config, ours, RIVAL_TIME))
    elif python:
        cellpose(bench, name, data, python)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Bench.add_options(parser, 'objects')
    parser.add_argument('--sets', nargs='+', default=list(RIVALS))
    parser.add_argument('--models', nargs='+', choices=MODELS, default=MODELS)
    parser.add_argument('--cellpose', metavar='PYTHON', help='that of its own environment')
    options = parser.parse_args(arguments)
    bench = Bench.of(options)
    bench.require_comparable_rows()
    for name in options.sets:
        for model in options.models:
            if model in (*PRESETS, RIVALS.get(name)) and not bench.is_done(name, model):
                train(bench, name, model, options.cellpose)
    lines = [
        [name, model, str(row['steps']), *(str(row['scores'].get(key, '')) for key in COLUMNS)]
        for name, rows in read_results(bench.results).items()
        for model, row in rows.items()
        if 'scores' in row
    ]
    print(markdown_table(['Data', 'Model', 'Steps', *COLUMNS], lines))


if __name__ == '__main__':
    main()
