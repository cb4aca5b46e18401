import copy
import re
import shutil
from pathlib import Path

import pytest
import torch
from mmengine.hooks import Hook
from support import log_of, make_runner, tiny_config, train

from mmpca import InputError

BY_STEP = {'default_hooks.checkpoint': dict(by_epoch=False, interval=4)}
ITERATIONS = {
    **BY_STEP,
    'train_cfg': dict(_delete_=True, type='IterBasedTrainLoop', max_iters=7),
    'log_processor.by_epoch': False,
}
ENDLESS = {**ITERATIONS, 'train_dataloader.sampler.type': 'InfiniteSampler'}
WORKERS = {'train_dataloader.num_workers': 2, 'train_dataloader.persistent_workers': True}


@pytest.fixture
def config(shape_folder):
    """Three steps to an epoch, with random windows and dropout."""
    options = {
        'train_dataloader.batch_size': 2,
        'train_dataloader.dataset.indices': 6,
        'test_dataloader.dataset.indices': 2,
        'train_cfg.max_epochs': 2,
        'model.decode_head.dropout_ratio': 0.2,
        'custom_hooks': [],
    }
    return tiny_config(shape_folder, 'run', options)


def resuming(config, checkpoint, options=None):
    Path('again').mkdir()
    shutil.copy(Path('run', checkpoint), 'again')
    config.merge_from_dict({'work_dir': 'again', 'resume': True, **(options or {})})
    return make_runner(config)


@pytest.mark.parametrize(
    ('options', 'checkpoint', 'later'),
    [
        ({}, 'epoch_1.pth', {}),
        (WORKERS, 'epoch_1.pth', {'train_dataloader.num_workers': 1}),
        (BY_STEP, 'iter_4.pth', {}),
        ({'default_hooks.checkpoint': dict(by_epoch=False, interval=3)}, 'iter_3.pth', WORKERS),
        (ITERATIONS, 'iter_4.pth', {}),
        (ENDLESS | WORKERS | {'randomness.seed': None}, 'iter_4.pth', {}),
        (ENDLESS | {'optim_wrapper.accumulative_counts': 3}, 'iter_4.pth', {}),
        ({'custom_hooks': [dict(type='EMAHook', momentum=0.1)]}, 'epoch_1.pth', {}),
        ({'param_scheduler': dict(type='OneCycleLR', eta_max=0.01, total_steps=7, by_epoch=False)},
         'epoch_1.pth', {}),
    ],
)  # fmt: skip
def test_a_resumed_run_equals_an_uninterrupted_one(config, options, checkpoint, later):
    if 'param_scheduler' in options:
        config.pop('param_scheduler')
    config.merge_from_dict(copy.deepcopy(options))
    whole = train(config)
    resumed = resuming(config, checkpoint, later)
    resumed.train()
    assert resumed.iter == whole.iter and 'resumed epoch' in log_of(resumed)
    exactly = dict(rtol=0, atol=0) if not torch.cuda.is_available() else {}
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), **exactly)
    losses = [each.message_hub.get_scalar('train/loss').data[0] for each in (whole, resumed)]
    torch.testing.assert_close(*losses, **exactly)


def test_resuming_loads_no_image_of_the_steps_that_are_done(config):
    config.merge_from_dict(copy.deepcopy(ENDLESS))
    train(config)
    runner, loaded = resuming(config, 'iter_4.pth'), []
    steps = runner.train_dataloader.dataset.pipeline.transforms
    steps.append(lambda sample: loaded.append(sample) or sample)
    runner.train()
    assert len(loaded) == 3 * 2


def test_workers_that_restart_augment_each_epoch_differently(config):
    seen = []

    class Recorder(Hook):
        def before_train_iter(self, runner, batch_idx, data_batch):
            seen.append(data_batch['inputs'][0])

    config.train_dataloader.update(
        num_workers=1, sampler=dict(type='DefaultSampler', shuffle=False)
    )
    runner = make_runner(config)
    runner.register_hook(Recorder())
    runner.train()
    assert not torch.equal(seen[0], seen[3])


def test_the_validation_after_the_checkpoint_is_not_lost(config):
    config.update(
        val_cfg=dict(), val_dataloader=config.test_dataloader, val_evaluator=config.test_evaluator
    )
    whole = train(config).message_hub.get_scalar('val/IoU').data[0]
    runner = resuming(config, 'epoch_1.pth')
    runner.train()
    assert not re.search('metainfo from the resumed|skip resuming', log_of(runner))
    assert len(whole) == 2
    assert runner.message_hub.get_scalar('val/IoU').data[0] == pytest.approx(whole, abs=1e-3)


def test_settings_that_change_the_run_are_refused_with_the_difference(config, shape_folder):
    config.train_cfg.max_epochs = 1
    train(config)
    other = Path(shutil.copytree(shape_folder, 'other'))
    masks = sorted((other / 'masks').iterdir())
    for mask in masks[:-1]:
        shutil.copy(masks[-1], mask)
    for options, difference in [
        ({'train_dataloader.batch_size': 3}, 'train_dataloader.batch_size was 2 and is now 3'),
        ({'optim_wrapper.optimizer.lr': 1}, 'lr was 0.003 and is now 1'),
        ({'train_dataloader.dataset.pipeline.2.max_shift': 1}, 'max_shift was 8 and is now 1'),
        ({'randomness.seed': 1}, 'seed was 0 and is now 1'),
        ({'train_dataloader.dataset.data_root': 'other'}, 'the training data was 6 samples'),
    ]:
        with pytest.raises(InputError, match=f'Cannot resume .*{difference}'):
            resuming(copy.deepcopy(config), 'epoch_1.pth', options).train()
        shutil.rmtree('again')

    shutil.copytree(shape_folder, 'moved')
    harmless = {'train_dataloader.dataset.data_root': 'moved', 'train_cfg.max_epochs': 2}
    runner = resuming(config, 'epoch_1.pth', harmless)
    runner.train()
    assert runner.iter == 6


def test_a_checkpoint_with_no_settings_resumes_unless_its_epochs_had_another_length(config):
    train(config)
    checkpoint = torch.load('run/epoch_1.pth')
    del checkpoint['run']
    torch.save(checkpoint, 'run/epoch_1.pth')
    runner = resuming(config, 'epoch_1.pth')
    runner.train()
    assert runner.iter == 6
    for batch_size, steps in (1, 6), (3, 2):
        shutil.rmtree('again')
        with pytest.raises(InputError, match=f'steps in an epoch was 3 and is now {steps}'):
            resuming(config, 'epoch_1.pth', {'train_dataloader.batch_size': batch_size}).train()
