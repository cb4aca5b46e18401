"""`mmpca.test`."""

import os
from collections.abc import Mapping
from pathlib import Path

from mmengine.config import Config

from ..datasets.num_classes import copy_num_classes
from ..datasets.seen_images import TRAINED
from ..engine.scale import Scale
from ..engine.scale_step import resize_as_in_predict
from ..modelfile.checkpoint import Checkpoint, read_checkpoint, use_own_segmentor
from ..training.result import RunResult, result_of
from ..training.testing import (
    config_to_test,
    fit_to_test,
    images_of_run,
    is_folder_of_run,
    point_at,
)
from ..utils.config_keys import refusing_unknown_keys
from ..utils.config_options import change_config, dotted_keys
from ..utils.config_parts import (
    ModelKind,
    dataset_of,
    is_for_mmdet,
    model_kind,
    readers_of,
    unwrap_dataset,
)
from ..utils.errors import InputError, refuse_to_replace
from ..utils.model_format import names_model
from ..utils.output_folder import OutputFolder
from .arguments import StrPath, checked_data_options, own_config, set_work_dir
from .running import build_runner, start_log

# MMDet's, for a config that has none.
BOX_TTA = dict(
    type='DetTTAModel', tta_cfg=dict(nms=dict(type='nms', iou_threshold=0.5), max_per_img=100)
)


def test(
    model: StrPath | Config,
    folder: StrPath | None = None,
    *,
    checkpoint: StrPath | None = None,
    work_dir: StrPath | None = None,
    out: StrPath | None = None,
    show_dir: StrPath | None = None,
    show: bool = False,
    wait_time: float = 2,
    tta: bool = False,
    scale: Scale = None,
    device: str | None = None,
    cfg_options: Mapping[str, object] | None = None,
    launcher: str = 'none',
    **data_options: object,
) -> RunResult:
    """Score a model on images that it has not seen.

    Args:
        model: A model file or `hf://owner/name`. With `checkpoint`, a config or its path or name.
        folder: A data set: its test split, or all of it if it has no splits. By default, the test
            split of the model's own data.
        checkpoint: The weights for a config.
        work_dir: For the log and the report.
        out: A folder for the predicted labels. For a detector, one `.pkl` file.
        show_dir: A folder for pictures of the predictions.
        show, wait_time: Show each picture in a window, for so many seconds.
        tta: Merge the predictions for each image and its mirror image.
        scale: As for `Predictor.predict`.
        device, cfg_options, launcher, **data_options: As for `train`.

    Returns:
        The test's `scores` and `report`.

    Example:
        >>> mmpca.test('work_dirs/my_data/model.safetensors', 'new_data').scores['IoU']
        0.91
    """
    start_log('WARNING')
    changes = dict(cfg_options or {})
    config, weights = model_on_data(model, folder, checkpoint, checked_data_options(data_options))
    change_config(config, changes)
    set_work_dir(config, work_dir, changes)
    if out is not None:
        _write_predictions(config, Path(out))
    if show or show_dir:
        _draw_predictions(config, show_dir, show, wait_time)
    if tta:
        _prepare_tta(config, changes)

    with refusing_unknown_keys(changes):
        fit_to_weights(config, weights, folder, changes, scale)
        if tta:
            unwrap_dataset(config.test_dataloader.dataset)[0].pipeline = config.tta_pipeline
            config.model = dict(config.tta_model, module=config.model)
        runner = build_runner(config, device, launcher, changes)
        result = result_of(runner)
        runner.test()
    return result


def model_on_data(
    model: StrPath | Config,
    folder: StrPath | None,
    checkpoint: StrPath | None,
    data_options: Mapping[str, object],
) -> tuple[Config, Checkpoint]:
    """The model's weights, and its config with the test data pointed at `folder`."""
    data_root = None if folder is None else os.path.expanduser(folder)
    if checkpoint is None:
        weights = read_checkpoint(os.path.expanduser(_model_file(model)))
        config = config_to_test(weights.config(), Path(weights.source), data_root, data_options)
        return config, weights
    config = own_config(model)
    if not dataset_of(config, 'test'):
        raise InputError('The config has no test_dataloader: add one, or give the model file.')
    if data_root:
        point_at(config, data_root, data_options)
    else:
        readers_of(config, 'test')[0].update(data_options)
    return config, read_checkpoint(os.path.expanduser(checkpoint))


def fit_to_weights(
    config: Config,
    weights: Checkpoint,
    folder: StrPath | None,
    changes: Mapping[str, object],
    scale: Scale = None,
) -> None:
    """Give the config the weights and their classes, and choose the images to score."""
    if changes.get('load_from') not in (None, weights.source):
        raise InputError('The checkpoint argument would replace the option load_from: remove it.')
    config.load_from = weights.source
    use_own_segmentor(config.model)
    if weights.spec:
        copy_num_classes(weights.spec.model, config.model, keep=dotted_keys(changes))
    is_new = folder is not None and not is_folder_of_run(Path(folder), Path(weights.source))
    meta = weights.dataset_meta
    if is_new and TRAINED not in meta:
        meta |= images_of_run(config, Path(weights.source))
    fit_to_test(config, meta, is_new_folder=is_new)
    resize_as_in_predict(config, weights.dataset_meta, scale)


def _model_file(model: StrPath | Config) -> str:
    if isinstance(model, Config) or not names_model(os.fspath(model)):
        name = 'A config' if isinstance(model, Config) else model
        raise InputError(f'{name} is no model.safetensors: give one, or a config and a checkpoint.')
    return os.fspath(model)


def _write_predictions(config: Config, out: Path) -> None:
    metrics = config.test_evaluator
    metrics = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
    if not is_for_mmdet(config):
        OutputFolder(out)  # MMSeg's own metrics would overwrite anything there
        metrics[0].update(output_dir=str(out), keep_results=True)
    elif out.suffix in ('.pkl', '.pickle'):
        refuse_to_replace(out)
        config.test_evaluator = [*metrics, dict(type='DumpDetResults', out_file_path=str(out))]
    else:
        raise InputError(f"A detector's --out is one file: use {out}.pkl.")


def _draw_predictions(config: Config, folder: StrPath | None, show: bool, seconds: float) -> None:
    hook = (config.get('default_hooks') or {}).get('visualization')
    if not hook:
        raise InputError('The config has no default_hooks.visualization to draw with: add one.')
    hook.update(draw=True, **(dict(show=True, wait_time=seconds) if show else {}))
    if folder and is_for_mmdet(config):
        hook.test_out_dir = os.fspath(folder)
    elif folder:
        config.visualizer.save_dir = os.fspath(folder)


def _prepare_tta(config: Config, changes: Mapping[str, object]) -> None:
    """See that the config has a `tta_model` and a `tta_pipeline`."""
    replaced = ('test_pipeline', 'test_dataloader.dataset.pipeline')
    if 'tta_pipeline' in config and (lost := [key for key in changes if key.startswith(replaced)]):
        raise InputError(f'--tta runs tta_pipeline, so {lost[0]} has no effect: change that one.')
    if model_kind(config) is ModelKind.BOXES:
        config.setdefault('tta_model', BOX_TTA)
        *steps, pack = unwrap_dataset(config.test_dataloader.dataset)[0].pipeline
        # MMDet's default drops the meta_keys by which the metrics find the annotations.
        keys = (*pack.get('meta_keys', ()), 'img_id', 'img_path', 'ori_shape', 'img_shape')
        keys = tuple(dict.fromkeys((*keys, 'scale_factor', 'flip', 'flip_direction')))
        flips = [dict(type='RandomFlip', prob=prob) for prob in (0.0, 1.0)]
        last = dict(type='TestTimeAug', transforms=[flips, [{**pack, 'meta_keys': keys}]])
        config.setdefault('tta_pipeline', [*steps, last])
    elif is_for_mmdet(config):
        raise InputError(
            "MMDet's --tta merges boxes alone, and this model predicts masks: leave it out."
        )
    elif 'tta_pipeline' not in config or 'tta_model' not in config:
        raise InputError('--tta needs tta_model and tta_pipeline, which this config lacks.')
