"""The configs of our data sets that read files, and giving them the options that they need."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mmengine.config import Config
from mmengine.registry import DATASETS

from ..utils.classes import BACKGROUND
from ..utils.config_parts import SPLITS, Part, dataset_of, readers_of, type_name, unwrap_dataset
from ..utils.errors import InputError, first_few
from .masks.coding import IGNORE
from .reading import OPTIONS

if TYPE_CHECKING:
    from .folder import MaskFolderDataset

SEMANTIC = (
    'CamVid11Dataset', 'FlycatcherDataset', 'MaskFolderDataset', 'SyntheticShapeDataset',
    'VOCMaskDataset', 'WeizmannHorseDataset',
)  # fmt: skip
INSTANCE = ('CocoInstanceDataset', 'InstanceFolderDataset')
# The data sets whose classes only the files can tell.
USERS_OWN = ('MaskFolderDataset', *INSTANCE)
SHARED = (*OPTIONS, 'metainfo', 'held_out')


def our_readers(config: Config, *splits: str) -> list[Part]:
    return [each for each in readers_of(config, *splits) if type_name(each) in SEMANTIC + INSTANCE]


def feeds_model(config: Config, split: str) -> bool:
    """Whether one of ours does so directly, and not as crops, objects or noisy masks."""
    return type_name(unwrap_dataset(dataset_of(config, split))[0]) in SEMANTIC + INSTANCE


def build_reader(reader: Part) -> 'MaskFolderDataset':
    """With no pipeline. The instance data sets have the same `data`, `samples` and `metainfo`."""
    scope = 'mmdet' if type_name(reader) in INSTANCE else 'mmseg'
    return DATASETS.build({**reader, 'pipeline': [], 'lazy_init': True, '_scope_': scope})


def share_options(config: Config) -> None:
    """Give each loader the options that it lacks, from the others that read the same folder."""
    training, readers = our_readers(config, 'train'), our_readers(config, *SPLITS)
    # Only this way round: a folder given for testing must not be trained on.
    if len(training) == 1 and training[0].get('data_root') is not None:
        for each in readers:
            if type_name(each) == type_name(training[0]) and each.get('data_root') is None:
                each['data_root'] = training[0]['data_root']
    for giver in readers:
        is_per_file = type_name(giver) == 'CocoInstanceDataset'
        keys = ('classes', 'mask_frame') if is_per_file else SHARED
        for taker in readers:
            is_same_folder = giver.get('data_root') == taker.get('data_root')
            if type_name(giver) == type_name(taker) and is_same_folder:
                taker.update({key: giver[key] for key in keys if key in giver and key not in taker})


def read_as_in_training(reader: Part, trained_on: Mapping[str, Any]) -> None:
    """Make other files mean what the training data did. `trained_on` is that data's metainfo."""
    reader.setdefault('photo_coding', dict(trained_on.get('photo_coding', {})))
    classes, coding = list(trained_on.get('classes') or ()), trained_on.get('mask_coding') or {}
    is_told = any(key in reader for key in ('classes', 'metainfo', 'mask_values'))
    if not classes or is_told or type_name(reader) not in USERS_OWN:
        return
    if type_name(reader) in SEMANTIC and coding.get('guessed') and coding['kind'] == 'listed':
        # These masks may lack some of the colours.
        reader.update(mask_values=list(coding['values']), classes=classes)
        reader.setdefault('ignore_index', coding['ignore_value'] or IGNORE)
        return
    built = build_reader(reader)
    found, own = list(built.metainfo['classes']), built.metainfo.get('mask_coding') or {}
    kinds = coding.get('kind'), own.get('kind')
    if kinds == ('binary', 'binary') and coding.get('inverted', False) != own['inverted']:
        reader['mask_values'] = 'inverted' if coding.get('inverted') else 'binary'
    elif kinds in (('instances', 'ids'), ('ids', 'instances')):
        reader['mask_values'] = coding['kind']
    elif built.data.is_named and found != classes and set(found) <= set(classes):
        reader['classes'] = classes
    elif built.data.is_named and found != classes and set(found) & set(classes) - {BACKGROUND}:
        unknown = [name for name in found if name not in classes]
        raise InputError(
            f'The data has the classes {first_few(unknown)}, which the model lacks: set the data '
            f"set's classes to the model's ({first_few(classes, 10)}), or use another model."
        )
