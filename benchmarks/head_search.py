"""Variants of a config's head, trained side by side on one backbone and scored on `tune_val`.

They see the same batches and features, so their differences are far less noisy than those of
separate runs, at a fraction of the cost. The config's own head is also scored with EMA weights.
"""

import argparse
import json
import tempfile
from typing import Any

from mmengine.hooks import EMAHook
from mmengine.runner import Runner

from mmpca.cli.options import add_config_changes
from mmpca.utils.config_files import read_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('config')
    parser.add_argument('variants', nargs='*', type=json.loads, help="""as '{"channels": 32}'""")
    parser.add_argument('--epochs', type=int, default=8)
    add_config_changes(parser)
    options = parser.parse_args()
    config = read_config(options.config, options.cfg_options)
    # A variant with a type is a whole head; any other holds changes.
    heads = [v if 'type' in v else {**config.model.decode_head, **v} for v in options.variants]
    rates = config.optim_wrapper.paramwise_cfg.custom_keys
    for name in [name for name in rates if name.startswith('decode_head')]:
        for index in range(len(heads)):
            rates[name.replace('decode_head', f'auxiliary_head.{index}')] = rates[name]
    with tempfile.TemporaryDirectory() as folder:
        config.merge_from_dict(
            {
                'work_dir': folder,
                'log_level': 'ERROR',
                'model.auxiliary_head': heads or None,
                'train_cfg.max_epochs': options.epochs,
                'train_dataloader.dataset.split': 'tune_train',
                'test_dataloader.dataset.split': 'tune_val',
                'default_hooks.checkpoint': None,
            }
        )
        runner = Runner.from_cfg(config)
        averaging = EMAHook(momentum=0.02)
        runner.register_hook(averaging)
        model: Any = runner.train()
        runner.hooks.remove(averaging)
        trained = [model.decode_head, *(model.auxiliary_head if heads else [])]
        for name, model.decode_head in zip(['as it is', *options.variants], trained, strict=True):
            print(name, runner.test(), flush=True)
        runner.model = averaging.ema_model.module
        print('EMA', runner.test())


if __name__ == '__main__':
    main()
