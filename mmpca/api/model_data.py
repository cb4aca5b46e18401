"""A data set's annotations, numbered as a trained model's classes are."""

from collections.abc import Mapping

from mmengine.config import Config
from mmengine.dataset import BaseDataset
from mmengine.registry import DATASETS

from ..datasets.preflight import fit_config_to_model
from ..datasets.readers import build_whole, feeds_model, our_readers
from ..datasets.samples import Data
from ..modelfile.agreement import require_same_labels
from ..utils.config_parts import config_scope
from ..utils.errors import InputError
from .arguments import StrPath
from .running import start_log
from .testing import fit_to_weights, model_on_data


def data_as_trained(
    model: StrPath | Config,
    checkpoint: StrPath | None,
    folder: StrPath | None,
    data_options: Mapping[str, object],
) -> Data:
    """The folder, or else the model's own data, read as `mmpca test` reads it."""
    start_log('ERROR')
    config, weights = model_on_data(model, folder, checkpoint, data_options)
    if not feeds_model(config, 'test'):
        raise InputError(f'{weights.source} is not trained on a folder of images and annotations.')
    with config_scope(config):
        fit_config_to_model(config, weights.dataset_meta)
        dataset = build_whole(our_readers(config, 'test')[0])
    require_same_labels(weights.dataset_meta, dataset.metainfo, weights.source)
    return dataset.data


def scored_dataset(
    model: StrPath | Config, checkpoint: StrPath | None, folder: StrPath | None
) -> BaseDataset:
    """The images that `mmpca test` scores, with its pipeline."""
    start_log('ERROR')
    config, weights = model_on_data(model, folder, checkpoint, {})
    fit_to_weights(config, weights, folder, {})
    with config_scope(config):
        return DATASETS.build(config.test_dataloader.dataset)
