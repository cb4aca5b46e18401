"""`mmpca.train`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mmengine.config import Config

from ..datasets.preflight import fit_config_to_data
from ..datasets.readers import build_reader, feeds_model, our_readers, reads_training_files
from ..planning.options import DEFAULT_PRESET, PlanOptions
from ..training.result import RunResult, result_of
from ..training.work_folder import holds_run
from ..utils.config_files import find_config, users_keys
from ..utils.config_keys import refusing_unknown_keys
from ..utils.config_options import change_config, dotted_keys
from ..utils.config_parts import ModelKind, config_scope, hooks_of, is_for_mmdet, model_kind
from ..utils.devices import choose_device
from ..utils.errors import InputError
from .arguments import StrPath, checked_data_options, own_config, set_work_dir
from .plan_file import Request, plan_for_run
from .running import build_runner, start_log


def train(
    source: StrPath | Config,
    *,
    work_dir: StrPath | None = None,
    preset: str = DEFAULT_PRESET,
    steps: int | None = None,
    instances: bool = False,
    teacher: StrPath | None = None,
    from_model: StrPath | None = None,
    resume: bool | StrPath = False,
    device: str | None = None,
    cfg_options: Mapping[str, object] | None = None,
    launcher: str = 'none',
    amp: bool = False,
    auto_scale_lr: bool = False,
    **data_options: object,
) -> RunResult:
    """Plan and train a model for a folder of data, or train a config as it is.

    Args:
        source: A data set in any supported format, a config, or a config's path or packaged name.
        work_dir: For the model, its report and the logs. By default `work_dirs/NAME`.
        preset: For a folder: `fast`, `accurate` or `instant`.
        steps: For a folder: replaces the planned number of training steps.
        instances: For a folder: tell single objects apart.
        teacher: For a folder: a model whose masks for the unlabelled images are trained on too.
        from_model: For a folder: a model to go on from, with its plan and its weights.
        resume: Continue from the work folder's last checkpoint. A detector also takes a file.
        device: Such as `cpu` or `cuda:1`. By default CUDA, or else the CPU.
        cfg_options: Changes to the config, by their dotted keys.
        launcher: `pytorch` under torchrun; `slurm` or `mpi`.
        amp, auto_scale_lr: As in the `train.py` of MMSeg and MMDet.
        **data_options: For a folder: the options of `read_data`.

    Returns:
        The run's `model_file`, `report`, `work_dir`, and its `scores` on the test split.

    Example:
        >>> run = mmpca.train('my_data', steps=500)
        >>> mmpca.load(run.model_file).predict('cat.jpg').labels.shape
        (480, 640)
    """
    start_log()
    changes = dict(cfg_options or {})
    launcher = str(changes.get('launcher', launcher))
    teacher, from_model = _model_name(teacher), _model_name(from_model)
    options = PlanOptions(preset, steps, instances, teacher, checked_data_options(data_options))
    if not isinstance(source, Config) and (folder := Path(source).expanduser()).is_dir():
        request = Request(folder, options, from_model)
        work_dir = work_dir or str(changes.get('work_dir') or request.default_work_dir)
        is_resumed = bool(resume or changes.get('resume'))
        config = plan_for_run(request, Path(work_dir).expanduser(), is_resumed, device, launcher)
    else:
        config = _config_to_train(source)
        _refuse_planning([*options.data, *options.as_dict(), *['from'] * bool(from_model)])
    own_keys = _users_keys(source, config) | dotted_keys(changes)
    change_config(config, changes)
    set_work_dir(config, work_dir, changes)
    _set_resume(config, resume)
    _set_optimiser(config, amp, auto_scale_lr, device)

    with refusing_unknown_keys(changes):
        with config_scope(config):
            fit_config_to_data(config, own_keys)
            _test_after_training(config)
        runner = build_runner(config, device, launcher, changes)
        result = result_of(runner)
        runner.train()
    return result


def _model_name(model: StrPath | None) -> str | None:
    return os.path.expanduser(model) if model else None


def _config_to_train(source: StrPath | Config) -> Config:
    if not isinstance(source, Config) and not Path(source).suffix:
        try:
            find_config(os.fspath(source))
        except InputError as error:
            raise InputError(f'There is no folder {source}, and {error}') from None
    config = own_config(source)
    if model_kind(config) is ModelKind.TWO_STEP:
        first, second = config.get('steps', ('DETECTOR_CONFIG', 'CROP_CONFIG'))
        name = 'CONFIG' if isinstance(source, Config) else source
        raise InputError(
            f'{name} joins two models that train apart. Run `mmpca train {first}`, then '
            f'`mmpca train {second}`, and then `mmpca join {name} DETECTOR.pth SEGMENTOR.pth -o '
            'joined.pth`.'
        )
    return config


def _refuse_planning(names: list[str]) -> None:
    if names:
        raise InputError(
            f'--{names[0].replace("_", "-")} is for a folder of data: change a config with '
            '--cfg-options.'
        )


def _users_keys(source: StrPath | Config, config: Config) -> set[str]:
    """In a config object, anything may be the user's."""
    if isinstance(source, Config):
        return dotted_keys(config.to_dict())
    return users_keys(Path(config.filename))


def _set_resume(config: Config, resume: bool | StrPath) -> None:
    """For a detector, `resume` with `load_from` means that checkpoint, as in MMDet's script."""
    if not isinstance(resume, bool):
        if not is_for_mmdet(config):
            raise InputError(
                f'Only a detector resumes from a named file: put {resume} in an empty work folder, '
                'and give --resume alone.'
            )
        config.update(resume=True, load_from=os.fspath(resume))
    elif resume and not is_for_mmdet(config):
        config.resume = True
    elif resume and holds_run(config.work_dir):
        config.update(resume=True, load_from=None)


def _set_optimiser(config: Config, amp: bool, auto_scale_lr: bool, device: str | None) -> None:
    if amp:
        if choose_device(device or config.get('device')).type != 'cuda':
            raise InputError('MMEngine has --amp only for a CUDA device: leave it out.')
        config.optim_wrapper.update(type='AmpOptimWrapper', loss_scale='dynamic')
    if auto_scale_lr:
        if 'base_batch_size' not in config.get('auto_scale_lr', {}):
            raise InputError(
                '--auto-scale-lr needs the batch size that the learning rate is for: add '
                '--cfg-options auto_scale_lr.base_batch_size=N.'
            )
        config.auto_scale_lr.enable = True


def _test_after_training(config: Config) -> None:
    """As a plan does, if we can read the test images, and the config leaves its report to us."""
    sets_report = hooks_of(config, 'ReportHook') or 'report' in (config.get('default_hooks') or {})
    if sets_report or not feeds_model(config, 'test'):
        return
    reader = our_readers(config, 'test')[0]
    if not reads_training_files(config, reader):
        with suppress(InputError):
            build_reader(reader)
            report = dict(type='mmseg.ReportHook', test_after_training=True)
            config.custom_hooks = [*(config.get('custom_hooks') or ()), report]
