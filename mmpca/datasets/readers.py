"""The configs of our data sets that read files, and giving them the options that they need."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mmengine.config import Config
from mmengine.registry import DATASETS

from ..utils.classes import BACKGROUND
from ..utils.config_parts import SPLITS, Part, dataset_of, readers_of, type_name, unwrap_dataset
from ..utils.errors import InputError, first_few
from .masks.as_binary import DenseMasks
from .masks.coding import MaskCoding
from .reading import OPTIONS

if TYPE_CHECKING:
    from .folder import MaskFolderDataset

SEMANTIC = (
    'CamVid11Dataset', 'FlycatcherDataset', 'MaskFolderDataset', 'ObjectFolderDataset',
    'SyntheticShapeDataset', 'VOCMaskDataset', 'WeizmannHorseDataset',
)  # fmt: skip
INSTANCE = ('CocoInstanceDataset', 'InstanceFolderDataset')
# The data sets whose classes only the files can tell.
USERS_OWN = ('MaskFolderDataset', 'ObjectFolderDataset', *INSTANCE)
SHARED = (*OPTIONS, 'metainfo', 'held_out')


def our_readers(config: Config, *splits: str) -> list[Part]:
    return [each for each in readers_of(config, *splits) if type_name(each) in SEMANTIC + INSTANCE]


def feeds_model(config: Config, split: str) -> bool:
    """Whether one of ours does so directly, and not as crops, objects or noisy masks."""
    return type_name(unwrap_dataset(dataset_of(config, split))[0]) in SEMANTIC + INSTANCE


def reads_training_files(config: Config, reader: Part) -> bool:
    """Whether a reader was told to, as for a check that a model can learn at all."""
    keys = ('type', 'data_root', 'ann_file')
    return reader.get('split') in ('train', 'tune_train') or any(
        'split' not in reader and all(each.get(key) == reader.get(key) for key in keys)
        for each in our_readers(config, 'train')
    )


def build_reader(reader: Part) -> 'MaskFolderDataset':
    """With no pipeline. The instance data sets have the same `data`, `samples` and `metainfo`."""
    scope = 'mmdet' if type_name(reader) in INSTANCE else 'mmseg'
    return DATASETS.build({**reader, 'pipeline': [], 'lazy_init': True, '_scope_': scope})


def build_whole(reader: Part) -> 'MaskFolderDataset':
    """With the samples of all splits, as its own may be empty. One COCO file has no splits."""
    is_per_file = type_name(reader) == 'CocoInstanceDataset'
    return build_reader(reader if is_per_file else {**reader, 'split': 'all'})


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
    """Make other files mean what the training data did, in all that `reader` leaves unsaid.

    `trained_on` is the training data's metainfo, or a model's `dataset_meta`.
    """
    reader.setdefault('photo_coding', dict(trained_on.get('photo_coding', {})))
    if type_name(reader) not in USERS_OWN:
        return
    classes, palette = list(trained_on.get('classes') or ()), trained_on.get('palette')
    is_semantic = type_name(reader) in SEMANTIC
    if is_semantic and trained_on.get('mask_coding'):
        _take_mask_options(reader, MaskCoding(**trained_on['mask_coding']), len(classes))
    if classes and not (reader.get('classes') or reader.get('metainfo', {}).get('classes')):
        _take_classes(reader, classes)
    if is_semantic and palette and reader.get('classes') == classes:
        reader['metainfo'] = {'palette': list(map(list, palette)), **reader.get('metainfo', {})}


def _take_mask_options(reader: Part, trained: MaskCoding, num_classes: int) -> None:
    if trained.reduce_zero_label:
        reader.setdefault('reduce_zero_label', True)
    if trained.ignore_value is not None:
        reader.setdefault('ignore_index', trained.ignore_value)
    if 'mask_values' in reader or trained.kind in ('alpha', 'regions'):
        return
    if trained.kind == 'listed':  # even if they were guessed, as these masks may lack some
        reader['mask_values'] = list(trained.values)
        return
    if trained.kind == 'ids' and trained.no_data_class is not None:
        reader['mask_values'] = list(range(num_classes + trained.reduce_zero_label))
        return
    binary = 'inverted' if trained.inverted else 'binary' if trained.threshold else 'nonzero'
    values = binary if trained.kind == 'binary' else trained.kind
    if not trained.guessed or _is_misguessed(reader, trained, num_classes):
        reader['mask_values'] = values


def _is_misguessed(reader: Part, trained: MaskCoding, num_classes: int) -> bool:
    """A few masks can look like another kind than the many that the model was trained on."""
    try:
        found = build_whole(reader).data.coding
    except DenseMasks:
        return trained.kind == 'binary'
    if (trained.kind, found.kind) == ('binary', 'binary'):
        return trained.inverted != found.inverted
    if (trained.kind, found.kind) == ('ids', 'binary'):  # they hold one class, and not 255
        return 2 * found.threshold < num_classes
    return {trained.kind, found.kind} == {'ids', 'instances'}


def _take_classes(reader: Part, classes: list[str]) -> None:
    dataset = build_whole(reader)
    found = list(dataset.metainfo['classes'])
    is_listed = dataset.data.coding.kind == 'listed' and 'mask_values' in reader
    if is_listed or not dataset.data.is_named:
        may_lack_some = dataset.data.coding.kind == 'ids'
        fits = len(found) == len(classes) or (may_lack_some and len(found) < len(classes))
    else:
        fits = set(found) <= set(classes)
        if not fits and set(found) & set(classes) - {BACKGROUND}:
            unknown = [name for name in found if name not in classes]
            raise InputError(
                f'The data has the classes {first_few(unknown)}, which the model lacks: set the '
                f"data set's classes to the model's ({first_few(classes, 10)}), or use another "
                'model.'
            )
    if fits:
        reader['classes'] = classes
