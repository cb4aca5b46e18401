"""Questions about a config: its kind of model and of input, its hooks, and its data sets."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:  # an ONNX file is read with no OpenMMLab
    from mmengine.config import Config

# The config of one registered class: its `type` and its arguments.
Part = dict[str, Any]
Dataset = TypeVar('Dataset')

SPLITS = ('train', 'val', 'test')
# Under these, our data sets of crops, objects and noisy masks hold the one that they convert.
CONVERTED_KEYS = ('masks', 'instances')


class ModelKind(Enum):
    SEMANTIC = 'semantic'
    BOXES = 'boxes'
    INSTANCES = 'instances'
    TWO_STEP = 'two-step'


class InputKind(Enum):
    """A denoiser takes a mask, and the second step of a two-step model takes a crop."""

    IMAGE = 'image'
    CROP = 'crop'
    MASK = 'mask'
    IMAGE_AND_MASK = 'image and mask'


def type_name(part: Mapping[str, Any] | None) -> str:
    """Without its scope. A pure-Python config holds the class itself."""
    kind = (part or {}).get('type') or ''
    return getattr(kind, '__name__', kind).rpartition('.')[2]


def has_object_head(config: 'Config') -> bool:
    return type_name(config.model.get('decode_head')) == 'PCAObjectHead'


def is_for_mmdet(config: 'Config') -> bool:
    return config.get('default_scope') == 'mmdet'


def config_scope(config: 'Config') -> AbstractContextManager[None]:
    """A context in which the config's type names are found."""
    from mmengine.registry import DefaultScope

    return DefaultScope.overwrite_default_scope(config.get('default_scope', 'mmseg'))


def model_kind(config: 'Config') -> ModelKind:
    if not is_for_mmdet(config):
        return ModelKind.SEMANTIC
    model = config.get('model') or {}
    model = model.get('module') or model  # of test-time augmentation
    if type_name(model) == 'TwoStepSegmentor':
        return ModelKind.TWO_STEP
    has_masks = model.get('mask_head') or (model.get('roi_head') or {}).get('mask_head')
    return ModelKind.INSTANCES if has_masks else ModelKind.BOXES


def input_kind(config: 'Config') -> InputKind:
    steps = set(map(type_name, inference_steps(config)))
    if 'LoadNoisyMask' in steps:
        return InputKind.IMAGE_AND_MASK
    if type_name(dataset_of(config, 'test')) == 'DenoisingDataset':
        return InputKind.MASK
    return InputKind.CROP if steps & {'CropInstance', 'CropShape'} else InputKind.IMAGE


def hooks_of(config: 'Config', name: str) -> list[Part]:
    """The default and custom hooks of one type."""
    hooks = [*(config.get('default_hooks') or {}).values(), *(config.get('custom_hooks') or [])]
    return [hook for hook in hooks if isinstance(hook, dict) and type_name(hook) == name]


def dataset_of(config: 'Config', split: str) -> Part:
    """Empty if the config has no loader for that split."""
    return (config.get(f'{split}_dataloader') or {}).get('dataset') or {}


def inference_steps(config: 'Config') -> list[Part]:
    """The pipeline that `test` runs. The top-level `test_pipeline` may be a stale copy."""
    return dataset_of(config, 'test').get('pipeline') or config.get('test_pipeline') or []


def unwrap_dataset(dataset: Dataset) -> list[Dataset]:
    """The data sets inside wrappers that only repeat or mix samples. Configs, or built ones."""
    return [each for outer in _wrapped(dataset) for each in unwrap_dataset(outer)] or [dataset]


def readers_of(config: 'Config', *splits: str) -> list[Part]:
    """The data sets that read the files of these splits, inside any wrapper or converter."""
    return [each for split in splits for each in _readers(dataset_of(config, split)) if each]


def steps_of(dataset: Part) -> list[Part]:
    """All that a sample goes through, in order. Of several data sets, the first stands for all."""
    inner = _wrapped(dataset)
    steps = steps_of(inner[0]) if inner else []
    for step in dataset.get('pipeline') or ():
        steps += step['transforms'] if type_name(step) == 'CacheSteps' else [step]
    return steps


def _wrapped(dataset: Dataset) -> Sequence[Dataset]:
    # MMEngine's wrappers keep these arguments under the same names.
    fields = dataset if isinstance(dataset, Mapping) else getattr(dataset, '__dict__', {})
    return fields.get('datasets') or ([fields['dataset']] if 'dataset' in fields else [])


def _readers(dataset: Part) -> list[Part]:
    readers = []
    for each in unwrap_dataset(dataset):
        converted = [each[key] for key in CONVERTED_KEYS if key in each]
        readers += _readers(converted[0]) if converted else [each]
    return readers
