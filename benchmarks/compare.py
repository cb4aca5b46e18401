"""Trains our horse models and their peers on equal budgets, then runs `mmpca benchmark` on them.

Run it again to continue: finished models are kept. Unknown arguments go to `mmpca benchmark`.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from train_for import timed_training

from mmpca import cli
from mmpca.utils.config_files import read_config

PACEMAKER = 'pcaunet_r50'
SAME_EPOCHS = ('pcaunet_r18', 'pcaunet-fused_r18', 'bilinear-fused_r18', 'segformer_r18',
               'upernet_r18', PACEMAKER)  # fmt: skip
SAME_TIME = ('pcaunet-fused_r50', 'pcaunet-fused_dinov2-s', 'segformer_r50')
TIMED_ONLY = ('upernet_r50', 'deeplabv3_r50-d8', 'deeplabv3plus_r50-d8', 'mae_vit-b', 'unet',
              'segformer_mit-b0', 'pidnet-s')  # fmt: skip


def config_of(name: str) -> str:
    """The rivals that only this comparison needs are not packaged."""
    path = Path(__file__).with_name('configs') / f'{name}_horse.py'
    return str(path) if path.is_file() else path.stem


def train(name: str, folder: Path, epochs: int, budget: float | None) -> dict[str, Any]:
    record = folder / 'budget.json'
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)  # a resumed run could not be timed
        config = read_config(config_of(name), {'train_cfg.max_epochs': epochs})
        record.write_text(json.dumps(timed_training(config, folder, budget)))
    return json.loads(record.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--epochs', type=int, default=50)
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/compare'))
    options, for_benchmark = parser.parse_known_args()
    root = options.work_dir / f'{options.epochs}_epochs'
    budgets: dict[str, Any] = {}
    for name in (*SAME_EPOCHS, *SAME_TIME):
        seconds = budgets[PACEMAKER]['seconds'] if name in SAME_TIME else None
        budgets[name] = train(name, root / name, options.epochs, seconds)
    configs = [config_of(name) for name in (*budgets, *TIMED_ONLY)]
    checkpoints = [str(next((root / name).glob('*.pth'))) for name in budgets]
    checkpoints += ['-'] * len(TIMED_ONLY)
    cli.main(['benchmark', *configs, '--checkpoints', *checkpoints, *for_benchmark])
    for name, budget in budgets.items():
        print(f'{name}: {budget["steps"]} steps in {budget["seconds"]} s')


if __name__ == '__main__':
    main()
