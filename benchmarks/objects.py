"""`mmpca train FOLDER --instances` against Cellpose 3 and Mask R-CNN, in CPU time.

    python benchmarks/objects.py DATA [--sets nuclei ...] [--models fast ...] [--cellpose PYTHON]

Each finished run adds a row to objects.json, and a run that has a row is skipped, so the command
can be stopped and started again. A rival trains for five times as long as `fast` did.
"""

import argparse
import json
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
from mmengine.runner import Runner
from presets import commit, conditions
from train_for import Stopwatch

from mmpca.datasets.objects import read_objects
from mmpca.datasets.samples import Data
from mmpca.evaluation.object_metric import object_scores
from mmpca.objects.found import Objects, id_map
from mmpca.objects.matching import match_objects
from mmpca.planning.objects import read_instance_data
from mmpca.utils.atomic import write_atomic
from mmpca.utils.config_files import read_config
from mmpca.utils.tables import markdown_table

Row = dict[str, float]

RIVALS = dict(nuclei='cellpose', particles='cellpose', carparts='maskrcnn')
MODELS = ('fast', 'accurate', 'cellpose', 'maskrcnn')
RIVAL_TIME = 5
COLUMNS = ('mask_AP', 'ObjectAccuracy@0.5', 'ObjectAccuracy', 'CountError', 'seconds', 'ms')


def ours(data: Data, preset: str, steps: int | None, work_dir: Path) -> Row:
    start = time.process_time()
    run = mmpca.train(
        data.root, instances=True, preset=preset, steps=steps, work_dir=work_dir, device='cpu'
    )
    seconds = time.process_time() - start
    model, images = (
        mmpca.load(work_dir / 'model.safetensors', 'cpu'),
        [s.photo() for s in data.test],
    )
    start = time.process_time()
    for image in images:
        model.predict(image, scale='photo' if model.spec.long_side else None)
    return run.scores | dict(seconds=seconds, ms=1000 * (time.process_time() - start) / len(images))


def cellpose(data: Data, python: str, budget: float, work_dir: Path) -> Row:
    def save(name: str, arrays: Iterable[np.ndarray]) -> None:
        np.savez(work_dir / name, *arrays)

    work_dir.mkdir(parents=True)
    save('train', (each.photo().mean(2, np.float32) for each in data.train))
    save('test', (each.photo().mean(2, np.float32) for each in data.test))
    pairs = zip(data.train, read_objects(data, data.train), strict=True)
    save('truth', (id_map([each.counts for each in own], sample.size) for sample, own in pairs))
    script = Path(__file__).with_name('objects_cellpose.py')
    subprocess.run([python, script, work_dir, str(budget)], check=True)
    found, matches = np.load(work_dir / 'found.npz').values(), []
    for ids, truth in zip(found, read_objects(data, data.test), strict=True):
        objects = Objects(ids.astype(np.int32), np.ones(ids.max(), np.uint8)).at_least(1)
        matches.append(match_objects([each[:3] for each in truth], objects))
    scores = object_scores(matches)
    del scores['mask_AP']  # it gives no scores to rank by
    return scores | json.loads((work_dir / 'times.json').read_text())


def mask_rcnn(data: Data, budget: float, work_dir: Path) -> Row:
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
    config.default_hooks.checkpoint.interval = -1
    config.test_evaluator = dict(type='CocoMetric', metric='segm')
    config.update(work_dir=str(work_dir), device='cpu')
    runner, watch = Runner.from_cfg(config), Stopwatch(budget, time.process_time)
    runner.register_hook(watch)
    runner.train()
    return dict(mask_AP=runner.test().get('coco/segm_mAP', 0.0), seconds=watch.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path)
    parser.add_argument('--sets', nargs='+', default=list(RIVALS))
    parser.add_argument('--models', nargs='+', choices=MODELS, default=MODELS)
    parser.add_argument('--cellpose', metavar='PYTHON', help='that of its own environment')
    parser.add_argument('--steps', type=int, help='for a try-out')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/objects'))
    parser.add_argument('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    options = parser.parse_args()
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    for name in options.sets:
        data, rows = read_instance_data(options.data / name, {}), results.setdefault(name, {})
        for model in (each for each in MODELS if each in {'fast', *options.models} - set(rows)):
            work_dir = options.work_dir / f'{name}_{model}'
            shutil.rmtree(work_dir, ignore_errors=True)  # of a run that was cut short
            if model in ('fast', 'accurate'):
                row = ours(data, model, options.steps, work_dir)
            elif model != RIVALS.get(name) or (model == 'cellpose' and not options.cellpose):
                continue
            elif model == 'cellpose':
                row = cellpose(
                    data, options.cellpose, RIVAL_TIME * rows['fast']['seconds'], work_dir
                )
            else:
                row = mask_rcnn(data, RIVAL_TIME * rows['fast']['seconds'], work_dir)
            rounded = {key: round(row[key], 4) for key in COLUMNS if key in row}
            rows[model] = rounded | conditions() | dict(commit=commit())
            write_atomic(options.results, json.dumps(results, indent=1) + '\n')
    lines = [
        [name, model, *(f'{row[key]:.3g}' if key in row else '' for key in COLUMNS)]
        for name, rows in results.items()
        for model, row in rows.items()
    ]
    print(markdown_table(['Data', 'Model', *COLUMNS], lines))


if __name__ == '__main__':
    main()
