"""The flags of the stock scripts that would cancel an option, or end in a library's traceback."""

from argparse import Namespace
from typing import Any

from mmengine.config import Config

from ..utils.config_files import is_for_mmdet, is_two_step
from ..utils.errors import InputError


def settle_flags(name: str, flags: Namespace, config: Config, changes: dict[str, Any]) -> None:
    """`changes` are the `--cfg-options`. They are in `config`, where the script sets some anew."""
    flags.cfg_options = None
    flags.launcher = changes.get('launcher', flags.launcher)
    if 'work_dir' in changes and flags.work_dir not in (None, changes['work_dir']):
        raise InputError('--work-dir would replace the option work_dir: give only one of them.')
    (_settle_training if name == 'train' else _settle_test)(flags, config, changes)


def _settle_training(flags: Namespace, config: Config, changes: dict[str, Any]) -> None:
    import torch

    if is_two_step(config):
        first, second = config.get('steps', ('DETECTOR_CONFIG', 'CROP_CONFIG'))
        raise InputError(
            f'{flags.config} joins two models that train apart. Run `mmpca train {first}`, then '
            f'`mmpca train {second}`, and then `mmpca join {flags.config} DETECTOR.pth '
            'SEGMENTOR.pth -o joined.pth`.'
        )
    if changes.get('resume') and not is_for_mmdet(config):
        flags.resume = True
    if flags.amp and not torch.cuda.is_available():
        raise InputError('MMEngine has --amp only for a CUDA device: leave it out.')


def _settle_test(flags: Namespace, config: Config, changes: dict[str, Any]) -> None:
    if changes.get('load_from') not in (None, flags.checkpoint):
        raise InputError('The checkpoint argument would replace the option load_from: remove it.')
    if is_for_mmdet(config) and flags.out and not flags.out.endswith(('.pkl', '.pickle')):
        raise InputError(f"A detector's --out is one file: use {flags.out}.pkl.")
    if not flags.tta:
        return
    replaced = ('test_pipeline', 'test_dataloader.dataset.pipeline')
    if 'tta_pipeline' in config and (lost := [key for key in changes if key.startswith(replaced)]):
        raise InputError(f'--tta runs tta_pipeline, so {lost[0]} has no effect: change that one.')
    if is_for_mmdet(config):
        _prepare_detector_tta(config)
    elif 'tta_pipeline' not in config or 'tta_model' not in config:
        raise InputError('--tta needs tta_model and tta_pipeline, which this config lacks.')


def _prepare_detector_tta(config: Config) -> None:
    if is_two_step(config) or 'mask_head' in str(config.model):
        raise InputError(
            "MMDet's --tta merges boxes alone, and this model predicts masks: leave it out."
        )
    steps = config.test_dataloader.dataset.get('pipeline')
    if 'tta_pipeline' in config or not steps:
        return
    # MMDet's default drops the packing step's meta_keys, where the metrics find the annotations.
    keys = (*steps[-1].get('meta_keys', ()), 'img_id', 'img_path', 'ori_shape', 'img_shape')
    keys = tuple(dict.fromkeys((*keys, 'scale_factor', 'flip', 'flip_direction')))
    flips = [dict(type='RandomFlip', prob=prob) for prob in (0.0, 1.0)]
    last = dict(type='TestTimeAug', transforms=[flips, [{**steps[-1], 'meta_keys': keys}]])
    config.tta_pipeline = [*steps[:-1], last]
