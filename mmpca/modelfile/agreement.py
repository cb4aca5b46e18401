"""Finding where a config contradicts the checkpoint that it is given.

Weights of the right sizes load into a model with other strides or another normalisation, and then
give wrong masks without any error.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..utils.config_parts import Part, type_name
from ..utils.errors import InputError, first_few

if TYPE_CHECKING:
    from torch import nn

# Settings that no weight's shape reveals.
MODULE_SETTINGS = ('stride', 'dilation', 'in_index', 'align_corners', 'shrink', 'num_heads')
# These change the size of an image, and not its values.
SCALING = ('Resize', 'Pad')
BOOKKEEPING = ('Load', 'Pack', 'BoxShape')


def settings_of(model: 'nn.Module', steps: Sequence[Part]) -> dict[str, object]:
    """What a config must agree on. Taken from the built model, so defaults count too."""
    settings: dict[str, object] = {}
    for name, module in model.named_modules():
        if 'auxiliary_head' in name:
            continue
        own = vars(module)
        settings |= {f'{name}.{key}': _plain(own[key]) for key in MODULE_SETTINGS if key in own}
        if name.endswith('data_preprocessor'):
            swaps = own.get('channel_conversion', own.get('_channel_conversion'))
            settings[f'{name}: channel order'] = 'RGB' if swaps else 'BGR'
            settings |= {
                f'{name}.{key}': _plain(getattr(module, key, None)) for key in ('mean', 'std')
            }
        elif type(module).__module__ == 'torch.nn.modules.activation':
            settings[name] = type(module).__name__
        elif strides := getattr(module, 'known_strides', None):
            settings[f'{name}.feature_stride'] = strides
    if steps:
        texts = [_step_text(step) for step in steps]
        scaling = [text for text in texts if any(word in text for word in SCALING)]
        others = [t for t in texts if t not in scaling and not t.startswith(BOOKKEEPING)]
        settings['scale'] = ', '.join(scaling) or 'native'
        settings['test pipeline'] = ', '.join(others) or 'unchanged pixels'
    return settings


def require_same_settings(
    trained: Mapping[str, object], given: Mapping[str, object], source: object
) -> None:
    """Both are from `settings_of`. Another test scale is only logged."""
    from mmengine.logging import print_log

    differences = {
        key: f'{key} is {given[key]}, but was {trained[key]} in training'
        for key in given
        if trained.get(key, given[key]) != given[key]
    }
    if scale := differences.pop('scale', None):
        print_log(f'The test {scale}.', logger='current')
    _refuse(list(differences.values()), source)


def require_same_labels(
    trained: Mapping[str, Any], given: Mapping[str, Any], source: object
) -> None:
    """Both are a data set's `metainfo`."""
    _refuse(list(_label_differences(trained, given)), source)


def _label_differences(trained: Mapping[str, Any], given: Mapping[str, Any]) -> Iterator[str]:
    old, new = (list(meta.get('classes') or ()) for meta in (trained, given))
    # Names may differ between data sets, but one name must keep its number.
    if any(old.index(name) != label for label, name in enumerate(new) if name in old):
        yield f'the classes are {first_few(new)}, but were {first_few(old)} in training'
    before, now = (_labels_by_value(meta) for meta in (trained, given))
    for value in before.keys() & now.keys():
        if before[value] != now[value]:
            yield (
                f'the mask value {value} means label {now[value]}, but meant {before[value]} in '
                'training (see mask_values and reduce_zero_label)'
            )


def _labels_by_value(meta: Mapping[str, Any]) -> dict[Any, int]:
    coding = meta.get('mask_coding') or {}
    shift = int(coding.get('reduce_zero_label', False))
    values: Sequence[Any] = {
        'binary': [255, 0] if coding.get('inverted') else [0, 255],
        'ids': range(len(meta.get('classes') or ()) + shift),
        'listed': coding.get('values', ()),
    }.get(coding.get('kind', ''), ())
    keys = [tuple(value) if isinstance(value, list) else value for value in values]
    labels = {key: label - shift for label, key in enumerate(keys) if key != 'absent'}
    return {key: 255 if label < 0 else label for key, label in labels.items()}


def _refuse(differences: list[str], source: object) -> None:
    if differences:
        raise InputError(
            f'The config contradicts {source}: {"; ".join(differences[:3])}. Use the config that '
            'it was trained with, or its model.safetensors with no config.'
        )


def _step_text(step: Part) -> str:
    options = [
        f'{key}={_plain(step[key])}' for key in sorted(step) if key not in ('type', '_scope_')
    ]
    return f'{type_name(step)}({", ".join(options)})'


def _plain(value: Any) -> Any:
    """The same whether it came through JSON or not."""
    if hasattr(value, 'tolist'):
        return np.round(value.flatten().tolist(), 4).tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, int | float | None) else str(value)
