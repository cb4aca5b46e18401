"""Fitting a config to its data before anything is built, and its data to a trained model."""

import logging
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.logging import print_log
from mmengine.registry import DATASETS

from ..utils.errors import InputError, first_few
from .image_coding import ImageCoding
from .masks.coding import IGNORE
from .masks.legend import BACKGROUND
from .problems import Problems
from .reading import OPTIONS, UNTRAINED, present_classes
from .splits import LEAK

LOADERS = ('train_dataloader', 'val_dataloader', 'test_dataloader')
SEMANTIC = (
    'CamVid11Dataset', 'FlycatcherDataset', 'MaskFolderDataset', 'SyntheticShapeDataset',
    'VOCMaskDataset', 'WeizmannHorseDataset',
)  # fmt: skip
INSTANCE = ('CocoInstanceDataset', 'InstanceFolderDataset')
# The data sets whose classes only the files can tell.
USERS_OWN = ('MaskFolderDataset', *INSTANCE)
SHARED = (*OPTIONS, 'metainfo', 'held_out')
# ImageNet's, averaged over its three bands.
BAND_MEAN, BAND_STD = 114.5, 57.6
# The prefix of pretrained weights whose first layer is to be adapted; see models/bands.py.
BANDS_SCHEME = 'bands://'


def fit_config_to_data(config: Config, overridden: Collection[str] = ()) -> None:
    """Check the data, give each loader the options of the others, and fit the model to the data.

    `overridden` are the keys that the user set on the command line.
    """
    share_options(config)
    training = list(_readers(config.get('train_dataloader')))
    if not training:
        return
    dataset, *_ = [_built(each) for each in training]
    coding = dataset.metainfo['photo_coding']
    others = [each for name in LOADERS[1:] for each in _readers(config.get(name))]
    for each in (*training[1:], *others):
        # Another folder or file would learn other ranges, and may number its classes otherwise.
        if any(each.get(key) != training[0].get(key) for key in ('data_root', 'ann_file')):
            if any(each is other for other in others):
                _compare(dataset, _built(each), each)
            _follow(each, dataset.metainfo)
    if _feeds_model(config.train_dataloader.dataset):
        adapt_to_channels(config, ImageCoding(**coding).channels)
        if coding['depth'] != '8-bit' or coding['bands'] != 3:
            # MMSeg's `inference_model` runs this pipeline, with no data set to swap the loader.
            for step in config.get('test_pipeline') or ():
                if step['type'] == 'LoadImageFromFile':
                    step.update(type='mmseg.LoadPhoto', photo_coding=coding)
        if _kind(training[0]) in USERS_OWN and not _chose_classes(config, overridden):
            _set_classes(config.model, len(dataset.metainfo['classes']))


def fit_config_to_model(config: Config, dataset_meta: Mapping[str, Any]) -> None:
    """Make the test data mean what the model's training data meant, and fit the first layer."""
    share_options(config)
    adapt_to_channels(config, ImageCoding(**dataset_meta.get('photo_coding', {})).channels)
    loader = config.get('test_dataloader')
    if loader and not _feeds_model(loader.dataset):  # the model's classes are not the data's
        dataset_meta = {'photo_coding': dataset_meta.get('photo_coding', {})}
    for each in _readers(loader):
        _follow(each, dataset_meta)


def share_options(config: Config) -> None:
    """Give each loader the options that it lacks, from the others that read the same folder."""
    training = list(_readers(config.get('train_dataloader')))
    readers = training + [each for name in LOADERS[1:] for each in _readers(config.get(name))]
    # Only this way round: a folder given for testing must not be trained on.
    if len(training) == 1 and training[0].get('data_root') is not None:
        for each in readers:
            if _kind(each) == _kind(training[0]) and each.get('data_root') is None:
                each['data_root'] = training[0]['data_root']
    for giver in readers:
        for taker in readers:
            if _kind(giver) == _kind(taker) and giver.get('data_root') == taker.get('data_root'):
                is_per_file = _kind(giver) == 'CocoInstanceDataset'
                for key in ('classes', 'mask_frame') if is_per_file else SHARED:
                    if key in giver:
                        taker.setdefault(key, giver[key])


def adapt_to_channels(config: Config, channels: int) -> None:
    """Set the preprocessor, the first layer and its pretrained weights, unless they are set."""
    model = config.model
    # A denoiser's input holds a mask, and its config counts that band.
    if channels == 3 or _kind(model.get('decode_head') or {}) == 'GatedPCAHead':
        return
    preprocessor = model.get('data_preprocessor') or {}
    if len(preprocessor.get('mean') or [0] * channels) != channels:
        preprocessor.update(mean=[BAND_MEAN] * channels, std=[BAND_STD] * channels)
    _adapt_backbone(model.get('backbone') or {}, channels, model)


def _adapt_backbone(backbone: dict[str, Any], channels: int, owner: Any = None) -> None:
    if 'backbones' in backbone:
        for each in backbone['backbones'].values():
            _adapt_backbone(each, channels)
    elif 'backbone' in backbone:
        _adapt_backbone(backbone['backbone'], channels)
    elif backbone.get('in_channels') != channels:
        backbone['in_channels'] = channels
        if 'frozen_stages' in backbone:  # bands that share a frozen filter could not be told apart
            backbone['frozen_stages'] = -1
        if _kind(backbone).lower() == 'timmbackbone':  # timm adapts the weights in the same way
            return
        places = (
            (owner, 'pretrained'),
            (backbone, 'pretrained'),
            (backbone.get('init_cfg'), 'checkpoint'),
        )
        for holder, key in places:
            if isinstance(holder, dict) and isinstance(holder.get(key), str):
                holder[key] = f'{BANDS_SCHEME}{channels}/{holder[key]}'


def _readers(node: Any) -> Iterator[dict[str, Any]]:
    """The configs of our data sets in a loader's, inside any wrappers."""
    if isinstance(node, list | tuple):
        for each in node:
            yield from _readers(each)
    elif isinstance(node, dict) and _kind(node) in (*SEMANTIC, *INSTANCE):
        yield node
    elif isinstance(node, dict):
        for key in ('dataset', 'datasets', 'instances', 'masks'):
            yield from _readers(node.get(key))


def _kind(dataset: Mapping[str, Any]) -> str:
    return str(dataset.get('type')).rpartition('.')[2]


def _feeds_model(dataset: Mapping[str, Any]) -> bool:
    """Not so where a wrapper makes crops, objects or noisy masks of it."""
    inner = dataset.get('dataset') or (dataset.get('datasets') or [None])[0]
    return _feeds_model(inner) if inner else _kind(dataset) in (*SEMANTIC, *INSTANCE)


def _built(dataset: Mapping[str, Any]) -> Any:
    scope = 'mmdet' if _kind(dataset) in INSTANCE else 'mmseg'
    return DATASETS.build({**dataset, 'pipeline': [], 'lazy_init': True, '_scope_': scope})


def _compare(training: Any, held_out: Any, options: dict[str, Any]) -> None:
    """Report what one reading would, for splits that are read apart."""
    problems = Problems()
    trained = {key: each.image_file for each in training.samples for key in each.copy_keys}
    copies = {
        f'{trained[key]} = {each.image_file}'
        for each in held_out.samples
        for key in each.copy_keys
        if key in trained
    }
    problems.warn(LEAK, *sorted(copies))
    if training.data.is_named and held_out.data.is_named:
        seen, tested = (present_classes(each.data, each.samples) for each in (training, held_out))
        problems.warn(UNTRAINED, *(name for name in tested if name not in seen))
        if _kind(options) in INSTANCE and set(training.data.classes) < set(held_out.data.classes):
            options.setdefault('classes', list(training.metainfo['classes']))
    for line in problems.warnings:
        print_log(line, logger='current', level=logging.WARNING)


def _follow(dataset: dict[str, Any], trained_on: Mapping[str, Any]) -> None:
    dataset.setdefault('photo_coding', dict(trained_on.get('photo_coding', {})))
    classes, coding = list(trained_on.get('classes') or ()), trained_on.get('mask_coding') or {}
    is_told = any(key in dataset for key in ('classes', 'metainfo', 'mask_values'))
    if not classes or is_told or _kind(dataset) not in USERS_OWN:
        return
    if _kind(dataset) in SEMANTIC and coding.get('guessed') and coding['kind'] == 'listed':
        # These masks may lack some of the colours.
        dataset.update(mask_values=list(coding['values']), classes=classes)
        dataset.setdefault('ignore_index', coding['ignore_value'] or IGNORE)
        return
    built = _built(dataset)
    found, own = list(built.metainfo['classes']), built.metainfo.get('mask_coding') or {}
    kinds = coding.get('kind'), own.get('kind')
    if kinds == ('binary', 'binary') and coding.get('inverted', False) != own['inverted']:
        dataset['mask_values'] = 'inverted' if coding.get('inverted') else 'binary'
    elif kinds in (('instances', 'ids'), ('ids', 'instances')):
        dataset['mask_values'] = coding['kind']
    elif built.data.is_named and found != classes and set(found) <= set(classes):
        dataset['classes'] = classes
    elif built.data.is_named and found != classes and set(found) & set(classes) - {BACKGROUND}:
        unknown = [name for name in found if name not in classes]
        raise InputError(
            f'The data has the classes {first_few(unknown)}, which the model lacks: set the data '
            f"set's classes to the model's ({first_few(classes, 10)}), or use another model."
        )


def _chose_classes(config: Config, overridden: Collection[str]) -> bool:
    if any(key.endswith('num_classes') for key in overridden):
        return True
    file = Path(config.filename or '')
    is_packaged = (file.parent / '_base_').is_dir() or (file.parent.parent / '_base_').is_dir()
    return file.is_file() and not is_packaged and 'num_classes' in file.read_text('utf-8')


def _set_classes(node: Any, count: int, name: str = 'model') -> None:
    if isinstance(node, list | tuple):
        for index, each in enumerate(node):
            _set_classes(each, count, f'{name}.{index}')
    elif isinstance(node, dict):
        # A head with one output channel or with class weights was set up for its number.
        is_set_up = 'out_channels' in node or 'class_weight' in repr(node.get('loss_decode'))
        if node.get('num_classes', count) != count and not is_set_up:
            node['num_classes'] = count
            print_log(f'{name}.num_classes is set to {count}, as in the data.', logger='current')
        for key, each in node.items():
            if key.endswith('head') and key != 'rpn_head':
                _set_classes(each, count, f'{name}.{key}')
