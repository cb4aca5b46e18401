"""Telling whether anything reads a key that an option adds to a config."""

import difflib
import importlib
import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .config_parts import Part
from .errors import InputError

# The top-level keys that the Runner or the commands read, with the registries of their parts.
DATA = 'DATASETS TRANSFORMS DATA_SAMPLERS'
RUNNER_KEYS = {
    **dict.fromkeys(['model', 'tta_model', 'data_preprocessor'], 'MODELS'),
    **dict.fromkeys(['train_dataloader', 'val_dataloader', 'test_dataloader'], DATA),
    **dict.fromkeys(['train_cfg', 'val_cfg', 'test_cfg'], 'LOOPS'),
    **dict.fromkeys(['val_evaluator', 'test_evaluator'], 'METRICS'),
    **dict.fromkeys(['default_hooks', 'custom_hooks'], 'HOOKS'),
    'optim_wrapper': 'OPTIM_WRAPPERS OPTIMIZERS',
    'param_scheduler': 'PARAM_SCHEDULERS',
    'tta_pipeline': 'TRANSFORMS',
    'visualizer': 'VISUALIZERS VISBACKENDS',
    **dict.fromkeys(
        [
            'activation_checkpointing',
            'auto_scale_lr',
            'compile',
            'default_scope',
            'device',
            'efficient_conv_bn_eval',
            'env_cfg',
            'experiment_name',
            'find_unused_parameters',
            'launcher',
            'load_from',
            'log_level',
            'log_processor',
            'model_wrapper_cfg',
            'randomness',
            'resume',
            'runner_type',
            'sync_bn',
            'work_dir',
            'custom_imports',
        ],
        '',
    ),
}
LOADER_KEYS = (
    'dataset sampler batch_sampler batch_size num_workers collate_fn pin_memory drop_last timeout '
    'worker_init_fn multiprocessing_context prefetch_factor persistent_workers pin_memory_device '
    'in_order num_batch_per_epoch disable_subprocess_warning'
)
# The keys of the dicts that no one class takes, by the end of their own key.
PLAIN_DICTS = {
    '_dataloader': LOADER_KEYS,
    'auto_scale_lr': 'enable base_batch_size',
    'clip_grad': 'type max_norm norm_type clip_value error_if_nonfinite foreach',
    'data_preprocessor.test_cfg': 'size size_divisor',
    'env_cfg': 'cudnn_benchmark mp_cfg dist_cfg resource_limit',
    'log_processor': 'type window_size by_epoch custom_cfg num_digits log_with_hierarchy '
    'mean_pattern',
    'mp_cfg': 'mp_start_method opencv_num_threads',
    'optim_wrapper': 'type optimizer constructor paramwise_cfg clip_grad accumulative_counts '
    'loss_scale dtype use_fsdp',
    'paramwise_cfg': 'custom_keys bias_lr_mult bias_decay_mult norm_decay_mult dwconv_decay_mult '
    'flat_decay_mult dcn_offset_lr_mult bypass_duplicate force_default_settings num_layers '
    'decay_rate decay_type layer_decay_rate',
    'randomness': 'seed diff_rank_seed deterministic',
}
# Here a class may hand its `**kwargs` to another than its base, whose TypeError then refuses a key.
PASSING_ON = ('model', 'train_dataloader', 'val_dataloader', 'test_dataloader')
TILING_KEYS = {'mode', 'crop_size', 'stride', 'blend', 'mirror_labels'}
WHERE_TO_LOOK = '`mmpca config CONFIG` prints the keys.'
BUILDER_KEYS = {'type', 'priority', '_scope_', '_delete_'}


def suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(name, sorted(map(str, known)), 1, cutoff)
    return f'did you mean {close[0]}? ' if close else ''


def check_new_keys(before: Part, after: Part, keys: list[str]) -> None:
    """Refuse each of the dotted `keys` that is in `after` alone, and that nothing would read."""
    for key in keys:
        old: Any = before
        new: Any = after
        scope, names = after.get('default_scope', 'mmseg'), key.split('.')
        for depth, name in enumerate(names):
            if isinstance(new, list) and old:
                old, new = old[int(name)], new[int(name)]
                continue
            if not isinstance(new, dict) or name not in new:
                break
            scope = str(new.get('_scope_', scope))
            if depth and name not in old and name not in BUILDER_KEYS:
                _check_key(names[:depth], name, new, scope)
            old, new = old.get(name), new[name]
            old = old if type(old) is type(new) else {}
    tiling = (after.get('model') or {}).get('test_cfg') or {}
    for key in {'model.test_cfg.crop_size', 'model.test_cfg.stride'} & set(keys):
        if tiling.get('mode') == 'whole':
            raise InputError(f'{key} has no effect by itself: add model.test_cfg.mode=slide.')


def _check_key(path: list[str], name: str, parent: Part, scope: str) -> None:
    where = '.'.join(path)
    known, is_complete = set(parent) - {name}, False
    if listed := [keys for end, keys in PLAIN_DICTS.items() if where.endswith(end)]:
        known, is_complete = set(listed[0].split()), True
    elif where.endswith('test_cfg') and 'mode' in parent:
        known, is_complete = TILING_KEYS, True
    elif where == 'default_hooks':  # a new hook needs a type, and None removes a default one
        is_complete = isinstance(parent[name], dict) and 'type' not in parent[name]
    elif kind := _registered(parent.get('type'), path[0], scope):
        known, is_complete = _parameters(kind, may_pass_on=path[0] in PASSING_ON)
    elif path[-1] == 'custom_keys':  # the names of the model's parameters
        return
    # Where any key may be passed on, only what looks like a slip is refused.
    hint = suggestion(name, known, 0.6 if is_complete else 0.85)
    if name not in known and (is_complete or hint):
        raise InputError(f'{where} has no setting {name}: {hint}{WHERE_TO_LOOK}')


def _registered(name: object, section: str, scope: str) -> type | None:
    if not isinstance(name, str) or scope not in ('mmseg', 'mmdet'):
        return None
    registries = importlib.import_module(f'{scope}.registry')
    found = (getattr(registries, each).get(name) for each in RUNNER_KEYS.get(section, '').split())
    return next(filter(inspect.isclass, found), None)


def _parameters(kind: type, may_pass_on: bool) -> tuple[set[str], bool]:
    """The keywords that `kind` and its bases take, and whether those are certain to be all."""
    names: set[str] = set()
    constructors = [
        vars(base)['__init__'] for base in kind.__mro__[:-1] if '__init__' in vars(base)
    ]
    for depth, constructor in enumerate(constructors):
        arguments = inspect.getfullargspec(inspect.unwrap(constructor))
        names |= {*arguments.args[1:], *arguments.kwonlyargs}
        if not arguments.varkw:
            return names, not (depth and may_pass_on)
    return names, not constructors


@contextmanager
def refusing_unknown_keys(keys: Iterable[str]) -> Iterator[None]:
    """Turn a constructor's refusal of one of the dotted `keys` into an `InputError`."""
    try:
        yield
    except TypeError as error:
        refused = set(re.findall(r"unexpected keyword argument '(\w+)'", str(error)))
        for key in keys:
            if refused & set(key.split('.')):
                raise InputError(f'Nothing takes {key}: {WHERE_TO_LOOK}') from None
        raise
