"""`--cfg-options`: each change takes effect, or is refused."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from mmengine.config import Config

from .config_keys import RUNNER_KEYS, WHERE_TO_LOOK, check_new_keys, suggestion
from .config_parts import Part
from .errors import InputError, first_few

Path = tuple[str, ...]


def change_config(config: Config, options: Mapping[str, object]) -> None:
    """Apply `options`, by their dotted keys, in place. Raises `InputError` for a useless one."""
    if not options:
        return
    before = copy.deepcopy(config.to_dict())
    changes = {
        '.'.join(place): copy.deepcopy(value)
        for key, value in options.items()
        for place in _places(before, tuple(key.split('.')))
    }
    for key in list(changes):
        _clear_route(before, key, changes)
    try:
        config.merge_from_dict(changes)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f'Cannot apply {first_few(list(options))}: {error}') from None
    check_new_keys(before, config.to_dict(), list(changes))
    for split in ('train', 'test'):
        # MMSeg's Python interface reads the variable, where the Runner reads the data set's copy.
        variable, dataset = f'{split}_pipeline', f'{split}_dataloader'
        if (dataset, 'dataset', 'pipeline') in _copies(before, variable):
            steps = ((config[dataset] or {}).get('dataset') or {}).get('pipeline')
            config[variable] = copy.deepcopy(steps or config[variable])


def dotted_keys(settings: Mapping[str, object]) -> set[str]:
    """The key of every value in a config or in options, however deep."""
    return {'.'.join(place) for place, _ in _entries(dict(settings))}


def _places(settings: Part, path: Path) -> list[Path]:
    """Where a change must go. A variable such as `train_pipeline` was copied when it was read."""
    name, rest = path[0], path[1:]
    if name == 'data_preprocessor' and name in settings.get('model', {}):
        return [('model', *path), *([path] if name in settings else [])]
    if name in RUNNER_KEYS:
        return [path]
    if name not in settings:
        raise InputError(
            f'Nothing reads {name}, so changing it has no effect: '
            f'{suggestion(name, {*RUNNER_KEYS, *settings})}{WHERE_TO_LOOK}'
        )
    copies = _copies(settings, name)
    if copies and _is_component(settings[name]):
        return [path, *((*place, *rest) for place in copies)]
    # Such a value is often part of others too, as data_root is of a path, which would be missed.
    keys = first_few(['.'.join(place) for place in copies], 3)
    advice = f'change the keys that took its value, such as {keys}' if keys else 'edit the file'
    raise InputError(
        f'{name} is only a variable in the config file, so changing it has no effect: {advice}.'
    )


def _is_component(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_is_component, value)))


def _copies(settings: Part, name: str) -> list[Path]:
    if name not in settings:
        return []
    other_splits = {'train': ('val_', 'test_'), 'val': ('train_',), 'test': ('train_',)}
    excluded = other_splits.get(name.partition('_')[0], ())
    read = {k: v for k, v in settings.items() if k in RUNNER_KEYS and not k.startswith(excluded)}
    wanted = unscoped(settings[name])
    entries = _entries(unscoped(read))
    if name == 'data' and isinstance(wanted, dict):  # a plan's data sets each add to this one
        return [place for place, value in entries if _extends(value, wanted)]
    return [place for place, value in entries if value == wanted]


def _extends(value: object, base: Part) -> bool:
    return isinstance(value, dict) and base.items() <= value.items()


def _entries(value: object, path: Path = ()) -> Iterator[tuple[Path, object]]:
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _entries(item, (*path, str(key)))


def unscoped(value: Any) -> Any:
    """MMEngine marks the parts that come from an `mmseg::` config, but not their nested copies."""
    if isinstance(value, dict):
        return {key: unscoped(item) for key, item in value.items() if key != '_scope_'}
    return list(map(unscoped, value)) if isinstance(value, list) else value


def _clear_route(settings: Part, key: str, changes: Part) -> None:
    """MMEngine can descend only into dicts, and into lists of them."""
    node, names = settings, key.split('.')
    for depth, name in enumerate(names):
        parent = '.'.join(names[:depth])
        if node is None or changes.get(f'{parent}._delete_'):
            changes[f'{parent}._delete_'] = True  # a new dict takes its place
            return
        if isinstance(node, dict):
            if name not in node:
                return
            node = node[name]
        elif not (isinstance(node, list) and _is_component(node)):
            raise InputError(
                f'Cannot set {key}, because {parent} is {node!r}: give its whole value, or edit '
                'the config file.'
            )
        elif name.isdigit() and int(name) < len(node):
            node = node[int(name)]
        else:
            raise InputError(f'Cannot set {key}: the items of {parent} are 0 to {len(node) - 1}.')
