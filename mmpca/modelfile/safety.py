"""Checking that a config from a model file can run no code, and read no file or URL.

MMEngine imports any name that it does not know, and a few of OpenMMLab's classes evaluate their
text arguments or open them as files. So names must be registered, and all other text plain words.
"""

import importlib
import re
from collections.abc import Mapping
from os import PathLike
from typing import Any, NoReturn

from ..utils.errors import InputError

SCOPES = ('mmseg', 'mmdet')
# Only training reads these, and some of them name files.
TRAINING_KEYS = {
    'auxiliary_head', 'backend_args', 'basis_file', 'batch_augments', 'class_weight',
    'file_client_args', 'frozen_exclude', 'init_cfg', 'pretrained', 'train_cfg',
}  # fmt: skip
# Our wrappers build these parts with a library of their own choice.
PART_SCOPES = dict(
    detector='mmdet', instances='mmdet', segmentor='mmseg', masks='mmseg', noises='mmseg'
)
WORD = re.compile(r'[\w+-]*|#[0-9a-fA-F]{6}')
NAMES_FILE = re.compile(r'path|file|folder|dir$|config$|checkpoint|ckpt|pretrain|weights?$')
# Only inside the description of the data set.
INSIDE_DATA_FOLDER = (
    'photo_folder', 'mask_folder', 'mask_suffix', 'ann_file', 'img_path', 'seg_map_path', 'img',
    'img_suffix', 'seg_map_suffix', 'data_prefix',
)  # fmt: skip
REFUSED_KEYS = {*TRAINING_KEYS, 'custom_imports', 'data_root', 'detectors', 'metainfo', '_base_'}
# MMCV looks these up among its operators, and not in a registry.
OPERATORS = ('RoIAlign', 'RoIPool', 'nms', 'soft_nms')
# Classes from these modules download or open something as soon as they are built.
LOADING_MODULES = re.compile(
    r'language_models|text_encoder|glip|grounding_dino|vpd|d2_wrapper|tracking|synthetic'
)


def require_safe(parts: Mapping[str, Any], scope: str, source: object) -> None:
    """`parts` are some of a description's config, by their keys in it."""
    _check(parts, '', scope, False, source)


def is_unsafe_place(key: str, value: object) -> bool:
    """Whether a data set's option names a place outside its folder, or a pickle or YAML file."""
    if key not in INSIDE_DATA_FOLDER:
        return False
    if isinstance(value, Mapping):
        return any(is_unsafe_place(key, each) for each in value.values())
    text = str(value).replace('\\', '/') if isinstance(value, str | PathLike) else ''
    leaves = text.startswith(('/', '~')) or ':' in text or '..' in text.split('/')
    return leaves or text.endswith(('.pkl', '.pickle', '.yaml', '.yml'))


def _check(value: object, key: str, scope: str, is_data: bool, source: object) -> None:
    if isinstance(value, Mapping):
        scope = str(value.get('_scope_', scope))
        if scope not in SCOPES:
            _refuse(source, f'the scope {scope!r}')
        if value.get('type') is not None:
            _check_type(value, scope, is_data, source)
        for name, each in value.items():
            is_refused = name in REFUSED_KEYS or (is_data and name == 'detector')
            if not WORD.fullmatch(str(name)) or (is_refused and each):
                _refuse(source, f'the setting {name!r}')
            if name != 'type':
                inner = PART_SCOPES.get(name, scope)
                _check(each, str(name), inner, is_data or (key, name) == ('', 'dataset'), source)
    elif isinstance(value, list | tuple):
        for each in value:
            _check(each, key, scope, is_data, source)
    elif not (value is None or isinstance(value, int | float) or _is_plain(value, key, is_data)):
        _refuse(source, f'{key}={value!r}')


def _is_plain(text: object, key: str, is_data: bool) -> bool:
    if not isinstance(text, str):
        return False
    if is_data and key in INSIDE_DATA_FOLDER:
        return not is_unsafe_place(key, text)
    return key == 'classes' or bool(WORD.fullmatch(text) and not NAMES_FILE.search(key))


def _check_type(part: Mapping[str, Any], scope: str, is_data: bool, source: object) -> None:
    name = part['type']
    if name in OPERATORS:
        return
    prefix, _, bare = str(name).rpartition('.')
    found = _registered(bare, prefix or scope, is_data) if (prefix or scope) in SCOPES else None
    if found is None:
        raise InputError(
            f'{source} names {name!r}, which is not a registered class. If it is your own, import '
            'its module first, or give the config as well.'
        )
    downloads = bare == 'TIMMBackbone' and part.get('pretrained') is not False
    if downloads or LOADING_MODULES.search(found.__module__):
        _refuse(source, f'the class {name}')


def _registered(name: str, scope: str, is_data: bool) -> type | None:
    """Not by `Registry.get`, which would import a name that it does not know."""
    library = importlib.import_module(f'{scope}.registry')
    for kind in ('TRANSFORMS', 'DATASETS') if is_data else ('MODELS', 'TRANSFORMS', 'TASK_UTILS'):
        registry = getattr(library, kind)
        registry.import_from_location()
        while registry is not None:
            if name in registry.module_dict:
                return registry.module_dict[name]
            registry = registry.parent
    return None


def _refuse(source: object, what: str) -> NoReturn:
    raise InputError(
        f'{source} has {what}, which could run code or read other files. If you trust the model, '
        'give its config as well.'
    )
