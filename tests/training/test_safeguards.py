"""What every run gets, with no hook in its config."""

import copy
import errno
import math
from pathlib import Path

import pytest
import torch
from mmengine.config import Config
from mmengine.fileio.backends import LocalBackend
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.registry import RUNNERS
from mmengine.runner import Runner
from support import make_runner, python, tiny_config, train

from mmpca import InputError
from mmpca.training.hooks.divergence import MOST_SKIPPED_STEPS
from mmpca.training.runner import DEFAULT_HOOKS, GuardedRunner


@pytest.fixture
def config(shape_folder):
    """As a stock config with our head swapped in. Two steps to an epoch."""
    options = {'train_dataloader.batch_size': 2, 'train_dataloader.dataset.indices': 4}
    config = tiny_config(shape_folder, 'run', options | {'test_dataloader.dataset.indices': 2})
    config.custom_hooks = []
    config.default_hooks = dict(
        checkpoint=dict(type='CheckpointHook', interval=1, max_keep_ckpts=1)
    )
    return config


def with_hook(config, **methods):
    runner = make_runner(config)
    runner.register_hook(type('Fault', (Hook,), {k: staticmethod(v) for k, v in methods.items()})())
    return runner


def saved():
    return sorted(path.name for path in Path('run').rglob('*.pth'))


FCN = dict(type='FCNHead', in_channels=32, channels=8, num_classes=2)
RELEASED_HOOKS = (
    'RunGuardHook', 'DivergenceHook', 'BatchSizesHook', 'CheckpointFileHook', 'ResumeHook',
    'MaskSurvivalHook', 'ModelFileHook', 'ReportHook',
)  # fmt: skip


def default_hooks_of(runner):
    return sorted(n for n, kind in DEFAULT_HOOKS.items() for h in runner.hooks if type(h) is kind)


def test_our_head_or_our_import_brings_our_runner(config):
    imports, config.model.type = config.pop('custom_imports'), 'EncoderDecoder'
    runner = make_runner(config)
    assert type(runner) is GuardedRunner and default_hooks_of(runner) == sorted(DEFAULT_HOOKS)
    assert type(Runner(runner.model, 'built')) is GuardedRunner
    config.model.decode_head, config.custom_imports = FCN, imports
    theirs = type('Theirs', (Runner,), {})
    runner = theirs.from_cfg(config)
    assert isinstance(runner, theirs) and isinstance(runner, GuardedRunner)


@pytest.mark.parametrize('by_choice', [False, True])
def test_the_runner_is_mmengines_own_without_mmpca_or_by_choice(config, by_choice):
    if by_choice:
        config.runner_type = 'Runner'
    else:
        config.pop('custom_imports')
        config.model.type, config.model.decode_head = 'EncoderDecoder', FCN
    runner = train(config)
    assert type(runner) is Runner and not default_hooks_of(runner) and saved() == ['epoch_1.pth']


def test_a_config_may_name_or_drop_a_default_hook(config):
    config.custom_hooks = [dict(type=name) for name in RELEASED_HOOKS]
    assert default_hooks_of(make_runner(config)) == sorted(DEFAULT_HOOKS)
    config.custom_hooks, config.default_hooks.report = [], None
    assert train(config).result.model_file.is_file() and not Path('run/report.html').exists()


def test_no_method_of_a_live_object_is_replaced(config):
    config.default_hooks.precision = dict(type='PrecisionHook', precision='bfloat16')
    config.default_hooks.visualization = dict(type='SegVisualizationHook', draw=True)
    config.runner_type, config.param_scheduler = 'mmseg.QuietRunner', None
    runner = RUNNERS.build(config)
    runner.train()
    runner.test()
    parts = [runner, runner.optim_wrapper, runner.train_dataloader.dataset, *runner.hooks]
    for part in (*parts, *runner.model.modules(), *runner.test_evaluator.metrics):
        own = {name for name, value in vars(part).items() if callable(value)}
        assert not {name for name in own if hasattr(type(part), name) or name.startswith('__')}


def spoil_loss(runner, steps):
    def parse_losses(losses):
        loss, logged = BaseModel.parse_losses(runner.model, losses)
        if runner.iter in steps:
            loss = logged['loss'] = loss * math.inf
        return loss, logged

    runner.model.parse_losses = parse_losses
    return runner


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_checkpoint(config):
    config.train_cfg.max_epochs = 4
    with pytest.raises(InputError, match=r'loss is inf at step 4.*good checkpoint is .*epoch_1'):
        spoil_loss(make_runner(config), [3]).train()
    assert saved() == ['epoch_1.pth']


@pytest.mark.parametrize('checkpoints', [True, False])
def test_weights_that_turn_nan_in_the_last_step_are_never_saved(config, checkpoints):
    def spoil(runner, **_):
        if runner.iter == 3:
            runner.model.backbone.bn1.running_var[0] = math.nan

    config.train_cfg.max_epochs = 2
    if not checkpoints:
        config.default_hooks.checkpoint = None
    with pytest.raises(InputError, match=r'no longer finite \(backbone\.bn1\.running_var'):
        with_hook(config, after_train_iter=spoil).train()
    assert saved() == ['epoch_1.pth'] * checkpoints and not list(Path('run').glob('*.safetensors'))


needs_cpu_scaler = pytest.mark.skipif(
    not hasattr(torch.amp, 'GradScaler'), reason='this PyTorch scales losses only on CUDA'
)


def in_precision(config, precision):
    config = copy.deepcopy(config)
    config.default_hooks.precision = dict(type='PrecisionHook', precision=precision)
    config.work_dir = precision
    return make_runner(config)


@needs_cpu_scaler
@pytest.mark.filterwarnings('error:.*optimizer.step')
def test_float16_gradients_are_unscaled_and_an_overflow_is_skipped(config):
    config.train_cfg.max_epochs = 2
    full = in_precision(config, 'float32')
    full.train()
    half = in_precision(config, 'float16')
    small_scale = lambda runner: setattr(runner.optim_wrapper.loss_scaler, '_init_scale', 256.0)  # noqa: E731
    half.register_hook(type('Scale', (Hook,), dict(before_train=staticmethod(small_scale)))())
    spoil_loss(half, [2]).train()
    norms = [each.message_hub.get_scalar('train/grad_norm').data[0][0] for each in (full, half)]
    assert norms[1] == pytest.approx(norms[0], rel=0.2)
    assert half.iter == 4 and half.optim_wrapper.loss_scaler.get_scale() == 128
    assert torch.load('float16/epoch_2.pth')['optimizer']['loss_scaler']['scale'] == 128


@needs_cpu_scaler
def test_a_float16_loss_that_stays_infinite_stops_the_run(config, monkeypatch):
    monkeypatch.setattr('mmpca.training.hooks.divergence.MOST_SKIPPED_STEPS', 2)
    with pytest.raises(InputError, match=r'at step 2.*float32'):
        spoil_loss(in_precision(config, 'float16'), range(MOST_SKIPPED_STEPS)).train()


def test_a_full_disk_leaves_the_earlier_checkpoint_and_no_part_of_the_next(config, monkeypatch):
    def put_half(backend, content, path):
        Path(path).write_bytes(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, 'No space left on device')

    def fill(runner):
        if runner.epoch == 1:
            monkeypatch.setattr(LocalBackend, 'put', put_half)

    put_all, config.train_cfg.max_epochs = LocalBackend.put, 2
    with pytest.raises(InputError, match=r'epoch_2\.pth \(No space left.*--resume'):
        with_hook(config, before_train_epoch=fill).train()
    assert saved() == ['epoch_1.pth']
    monkeypatch.setattr(LocalBackend, 'put', put_all)
    config.resume = True
    assert train(config).epoch == 2 and saved() == ['epoch_2.pth']


def test_a_checkpoint_opens_with_pytorch_alone(config):
    config.param_scheduler = dict(type='OneCycleLR', eta_max=0.01, total_steps=3, by_epoch=False)
    train(config)
    script = """
import sys, torch
print(torch.load('run/epoch_1.pth', weights_only=True)['meta']['iter'], 'mmengine' in sys.modules)
"""
    assert python('-c', script).split() == ['2', 'False']


def test_a_second_run_in_the_folder_is_refused_while_the_first_trains(config):
    refusals = []

    def start_another(runner):
        with pytest.raises(InputError, match='Another run is training in') as refusal:
            train(config)
        refusals.append(refusal)

    with_hook(config, before_train=start_another).train()
    assert len(refusals) == 1 and saved() == ['epoch_1.pth']


def test_the_saved_config_outlives_a_test_and_each_refused_run(config):
    train(config)
    path = Path('run/pcaunet_tiny_synthetic.py')
    text = path.read_text()
    assert Config.fromfile(path).train_dataloader.batch_size == 2
    config.train_dataloader.batch_size = 3
    for config.resume in False, True:
        with pytest.raises(InputError, match=r'(?i)resume'):
            train(config)
    config.load_from = 'run/epoch_1.pth'
    assert 'IoU' in make_runner(config).test()
    assert path.read_text() == text


def test_a_config_inside_the_work_folder_is_not_replaced(config):
    Path('run').mkdir()
    text = f'# My notes.\n{config.pretty_text}'
    Path('run/my.py').write_text(text)
    train(Config.fromfile('run/my.py'))
    assert Path('run/my.py').read_text() == text and Path('run/my_as_run.py').is_file()


def test_a_model_file_with_no_checkpoint_is_not_replaced(config):
    Path('run').mkdir()
    Path('run/model.safetensors').touch()
    for config.resume in False, True:
        with pytest.raises(InputError, match=r'holds model\.safetensors'):
            train(config)
