"""Which weights a run keeps, what it says of them, and when it fails."""

import logging
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from mmengine.logging import print_log
from planning_support import discs, write_set
from support import log_of, make_runner, tiny_config, train

from mmpca import InputError
from mmpca.training.runner import QuietRunner

LAST_LAYER = 'decode_head.conv_seg.weight'


@pytest.fixture
def config(shape_folder):
    """Three epochs of one step, each validated on four images."""
    options = {
        'train_dataloader.batch_size': 2,
        'train_dataloader.dataset.indices': 2,
        'test_dataloader.dataset.indices': 4,
        'train_cfg.max_epochs': 3,
        'default_hooks.checkpoint.max_keep_ckpts': 3,
        'custom_hooks': [],
    }
    config = tiny_config(shape_folder, 'run', options)
    config.update(
        val_dataloader=config.test_dataloader, val_cfg={}, val_evaluator=config.test_evaluator
    )
    return config


class Scripted(BaseMetric):
    """Gives the next of its scores at each validation."""

    def __init__(self, scores):
        super().__init__(prefix='made')
        self.scores = iter(scores)

    def process(self, data_batch, data_samples):
        self.results.append(0)

    def compute_metrics(self, results):
        return {'up': next(self.scores)}


class Painter(Hook):
    """After each epoch in `labels`, the model predicts that label everywhere."""

    def __init__(self, labels):
        self.labels = labels

    def after_train_epoch(self, runner):
        if (label := self.labels.get(runner.epoch + 1)) is not None:
            head = runner.model.decode_head
            head.conv_seg.weight.data.zero_()
            flat = head.basis.components.flatten(1).sum(1)
            head.conv_seg.bias.data.copy_(flat * (100 if label else -100))


def last_layer(path):
    if str(path).endswith('.pth'):
        return torch.load(path)['state_dict'][LAST_LAYER]
    return safetensors.torch.load_file(path)[LAST_LAYER]


@pytest.mark.parametrize(
    ('scores', 'ema', 'kept'),
    [([0.1, 0.9, 0.5], False, 2), ([0.1, 0.9, 0.5], True, 2), ([0.9, 0.8, 0.88], False, 3)],
)
def test_earlier_weights_are_kept_only_if_they_are_clearly_better(config, scores, ema, kept):
    config.val_evaluator = []
    config.custom_hooks = [dict(type='EMAHook', momentum=0.5)] * ema
    config.custom_hooks.append(dict(type='BestWeightsHook', metric='made/up'))
    runner = make_runner(config)
    runner.val_evaluator.metrics.append(Scripted([*scores, scores[kept - 1]]))
    runner.train()
    saved = last_layer(runner.result.model_file)
    same = [n for n in (1, 2, 3) if torch.equal(saved, last_layer(f'run/epoch_{n}.pth'))]
    assert same == [kept] and runner.result.kept_step == (None if kept == 3 else kept)
    assert runner.result.scores == {'made/up': scores[kept - 1]}


def test_a_collapse_at_the_end_is_undone_also_after_a_resume(config, trained):
    config.update(load_from=trained.checkpoint, custom_hooks=[dict(type='BestWeightsHook')])
    config.optim_wrapper.optimizer.lr = 0
    runner = make_runner(config)
    runner.register_hook(Painter({3: 0}))
    runner.train()
    assert runner.result.history[-1][1]['ClassIoU'] == 0 and runner.result.headline.value > 0.5
    config.resume = True
    resumed = train(config).result
    assert (resumed.kept_step, resumed.scores) == (runner.result.kept_step, runner.result.scores)


@pytest.mark.parametrize('metric', [None, 'IoU'])
def test_a_blank_model_is_not_kept_for_its_score_on_empty_images(config, metric):
    empty = write_set(Path('empty').absolute(), [np.zeros((64, 64), np.uint8)] * 3, 'test')
    write_set(empty, discs(2, (64, 64), 20), 'train')
    config.val_dataloader.dataset.update(data_root=str(empty), indices=None)
    config.custom_hooks = [dict(type='BestWeightsHook', metric=metric)]

    runner = make_runner(config)
    runner.register_hook(Painter({2: 0, 3: 1}))
    runner.train()
    assert [scores['IoU'] for _, scores in runner.result.history[1:]] == [1, 0]
    assert runner.result.kept_step is None and runner.result.headline is None


@pytest.mark.parametrize('is_long', [False, True])
def test_a_run_that_has_learnt_nothing_says_so_and_fails_if_it_was_long(
    config, monkeypatch, is_long
):
    monkeypatch.setattr('mmpca.training.result.STEPS_TO_LEARN', 1 if is_long else 2)
    config.train_cfg.max_epochs = 1
    runner = make_runner(config)
    runner.register_hook(Painter({1: 0}))
    if is_long:
        with pytest.raises(InputError, match=r'learnt nothing.*ClassIoU 0\.000'):
            runner.train()
    else:
        runner.train()
        assert 'WARNING - The model has learnt nothing' in log_of(runner)
    assert Path('run/epoch_1.pth').is_file() and runner.result.report.is_file()


def test_ctrl_c_says_how_to_resume(config):
    def interrupt(hook, runner):
        if runner.epoch == 1:
            raise KeyboardInterrupt

    runner = make_runner(config)
    runner.register_hook(type('Key', (Hook,), dict(before_train_epoch=interrupt))())
    with pytest.raises(KeyboardInterrupt, match=r'epoch_1\.pth.*--resume'):
        runner.train()
    config.resume = True
    assert train(config).result.steps == 3


@pytest.mark.filterwarnings('error:.*instance named')
def test_runs_in_one_second_of_a_notebook_stay_apart_and_quiet(config, monkeypatch, capsys):
    monkeypatch.setattr('time.localtime', lambda *_: time.gmtime(0))
    monkeypatch.setitem(sys.modules, 'ipykernel', sys)
    config.custom_hooks = [dict(type='ReportHook', test_after_training=True)]
    config.train_cfg.max_epochs, runners = 1, []
    for config.work_dir in ('first', 'second'):
        runners.append(QuietRunner.from_cfg(config, device='cpu'))
    for runner in runners:
        runner.train()
    shown = capsys.readouterr()
    print_log('Afterwards', 'current', logging.WARNING)
    for runner, name in zip(runners, ('first', 'second'), strict=True):
        assert runner.result.report == Path(name, 'report.html').absolute()
        assert runner.result.evaluation.split == 'test' and 'Afterwards' not in log_of(runner)
        assert len(runner.message_hub.get_scalar('train/loss').data[0]) == 1
        assert {'per_image.csv', 'scalars.json'} <= {path.name for path in Path(name).rglob('*')}
    assert 'Training |' in shown.err and 'INFO' not in shown.out
    assert (
        len(re.findall(r'Test: ClassIoU [\d.]+ \(.*\)\n  IoU .* mean over images', shown.out)) == 2
    )


def test_mps_is_never_chosen_by_itself(config, monkeypatch):
    monkeypatch.setattr('mmengine.device.utils.DEVICE', 'mps')  # as MMEngine finds it on a Mac
    monkeypatch.setattr(torch.cuda, 'is_available', lambda: False)
    assert next(make_runner(config).model.parameters()).is_cpu
    with pytest.raises(InputError, match="cannot use the device 'abacus'"):
        QuietRunner.from_cfg(config, device='abacus')
