"""Swap `PCADecodeHead` into the DeepLabV3+ that `presets.py` has trained on CamVid.

Prints the mIoU and the latency before the swap, after one pass of `ClosedFormHook`, and after a
short fine-tune. All three start from the last checkpoint.
"""

import argparse
from functools import partial
from pathlib import Path

import mmpca  # noqa: F401  # isort: skip  (MMSeg's models import only after it)
import presets
import runs
from mmengine.config import Config
from mmengine.registry import RUNNERS, init_default_scope

from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.predictor import Predictor
from mmpca.utils.tables import markdown_table

DATA, PEER = 'camvid', 'deeplabv3plus'
# Fine-tuning starts from a fitted head, which the full rate would undo.
RATE_FACTOR = 0.3


def swapped(root: Path, checkpoint: Path, steps: int) -> Config:
    config = presets.config_of(root, DATA, PEER, max(steps, 1))
    config.model.backbone.update(type='SmpEncoder', encoder='resnet18')
    classes = config.model.decode_head.num_classes
    config.model.decode_head = dict(
        type='PCADecodeHead', in_channels=512, num_classes=classes, patch_size=16, num_components=16
    )
    config.load_from, config.train_cfg.max_iters = str(checkpoint), steps
    config.optim_wrapper.optimizer.lr *= RATE_FACTOR
    config.update(val_cfg=None, val_dataloader=None, val_evaluator=None)
    config.custom_hooks = [dict(type='ClosedFormHook'), config.custom_hooks[-1]]
    if not steps:
        config.param_scheduler = None
    return config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('data', type=Path, help="the folder of the data sets' folders")
    add('--steps', type=int, default=200, help='of the fine-tune')
    add('--work-dir', type=Path, default='work_dirs/rivals', help='that of presets.py')
    options = parser.parse_args()
    init_default_scope('mmseg')
    folder = options.work_dir / DATA
    if not (checkpoint := presets.last_checkpoint(folder / PEER)):
        raise SystemExit(f'First run: presets.py train DATA --sets {DATA} --models {PEER}')

    stock = presets.config_of(options.data, DATA, PEER)
    stock.update(load_from=str(checkpoint), work_dir=str(folder / 'before-swap'))
    models = {'DeepLabV3+': (stock, checkpoint, RUNNERS.build(stock).test()['mIoU'])}
    for name, steps in ('After one pass', 0), (f'After {options.steps} steps', options.steps):
        config, work_dir = swapped(options.data, checkpoint, steps), folder / f'swapped-{steps}'
        score = runs.run(config, work_dir).scores['mIoU']
        models[name] = config, work_dir / 'model.safetensors', score

    images = [each.photo() for each in presets.data_of(options.data, DATA).test[:1]]
    tasks = {
        name: partial(presets.predict_each, Predictor(config, weights), images)
        for name, (config, weights, _) in models.items()
    }
    seconds = time_in_turn(tasks, rounds=9, seconds=4)
    rows = [[name, f'{run[2]:.3f}', f'{1000 * seconds[name]:.0f}'] for name, run in models.items()]
    print(markdown_table(['Model', 'mIoU', 'Latency (ms)'], rows))


if __name__ == '__main__':
    main()
