"""Fitting a config to its training data, before the model is built."""

import logging
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from mmengine.config import Config
from mmengine.logging import print_log

from ..utils.config_parts import Part, dataset_of, type_name
from .fingerprints import find_copies
from .image_coding import ImageCoding
from .input_channels import adapt_to_channels
from .num_classes import set_num_classes
from .problems import Problems
from .readers import (
    INSTANCE,
    USERS_OWN,
    build_reader,
    feeds_model,
    our_readers,
    read_as_in_training,
    share_options,
)
from .reading import UNTRAINED, present_classes
from .splits import LEAK

if TYPE_CHECKING:
    from .folder import MaskFolderDataset


def fit_config_to_data(config: Config, users_keys: Collection[str] = ()) -> None:
    """Check the data, give each loader the options of the others, and fit the model to the data.

    A `num_classes` among the dotted `users_keys` stays as it is.
    """
    share_options(config)
    training, held_out = our_readers(config, 'train'), our_readers(config, 'val', 'test')
    if not training:
        return
    dataset, *_ = [build_reader(each) for each in training]
    for each in (*training[1:], *held_out):
        # Another folder or file would learn other ranges, and may number its classes otherwise.
        if any(each.get(key) != training[0].get(key) for key in ('data_root', 'ann_file')):
            if any(each is other for other in held_out):
                _compare(dataset, build_reader(each), each)
            read_as_in_training(each, dataset.metainfo)
    if not feeds_model(config, 'train'):
        return
    coding = dataset.metainfo['photo_coding']
    adapt_to_channels(config, ImageCoding(**coding).channels)
    if coding['depth'] != '8-bit' or coding['bands'] != 3:
        # MMSeg's `inference_model` runs this pipeline, with no data set to swap the loader.
        for step in config.get('test_pipeline') or ():
            if type_name(step) == 'LoadImageFromFile':
                step.update(type='mmseg.LoadPhoto', photo_coding=coding)
    if type_name(training[0]) in USERS_OWN:
        set_num_classes(config.model, len(dataset.metainfo['classes']), keep=users_keys)


def fit_config_to_model(config: Config, dataset_meta: Mapping[str, Any]) -> None:
    """Make the test data mean what the model's training data meant, and fit the first layer."""
    share_options(config)
    adapt_to_channels(config, ImageCoding(**dataset_meta.get('photo_coding', {})).channels)
    if dataset_of(config, 'test') and not feeds_model(config, 'test'):
        # The model's classes are not the data's.
        dataset_meta = {'photo_coding': dataset_meta.get('photo_coding', {})}
    for each in our_readers(config, 'test'):
        read_as_in_training(each, dataset_meta)


def _compare(training: 'MaskFolderDataset', held_out: 'MaskFolderDataset', options: Part) -> None:
    """Report what one reading would, for splits that are read apart."""
    problems = Problems()
    known = [each.fingerprint for each in training.samples]
    copies = find_copies([each.fingerprint for each in held_out.samples], known)
    leaks = {
        f'{training.samples[index].image_file} = {each.image_file}'
        for each, index in zip(held_out.samples, copies, strict=True)
        if index is not None
    }
    problems.warn(LEAK, *sorted(leaks))
    if training.data.is_named and held_out.data.is_named:
        seen, tested = (present_classes(each.data, each.samples) for each in (training, held_out))
        problems.warn(UNTRAINED, *(name for name in tested if name not in seen))
        has_more = set(training.data.classes) < set(held_out.data.classes)
        if type_name(options) in INSTANCE and has_more:
            options.setdefault('classes', list(training.metainfo['classes']))
    for line in problems.warnings:
        print_log(line, logger='current', level=logging.WARNING)
