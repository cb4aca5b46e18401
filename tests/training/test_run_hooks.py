"""The round trip of the masks, the report's metric and the optimiser, on the real Runner."""

from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.optim import build_optim_wrapper
from planning_support import discs, lines, write_set
from support import load_config, make_runner, real_data, tiny_config, train

from mmpca import InputError
from mmpca.training.hooks.round_trip import RoundTripHook


def shrinking(root, size):
    config = tiny_config(root, 'run', {'model.decode_head.num_components': 128})
    for loader, place in ((config.train_dataloader, 2), (config.test_dataloader, 1)):
        loader.dataset.pipeline.insert(place, dict(type='ResizeLongSide', size=size))
    return config


def test_a_scale_that_loses_the_objects_stops_the_run(tmp_path):
    root = write_set(tmp_path / 'data', discs(4, (640, 960), 2, number=20))
    with pytest.raises(InputError, match=r'resize to 10%.*lose 100%.*mmpca train .*data'):
        train(shrinking(root, 96))


def test_one_large_object_does_not_hide_the_loss_of_many_small_ones(tmp_path):
    masks = np.maximum(list(discs(4, (640, 960), 2, number=20)), list(discs(4, (640, 960), 99)))
    with pytest.raises(InputError, match='destroys the masks'):
        train(shrinking(write_set(tmp_path / 'data', masks), 96))


def test_a_basis_that_loses_lines_stops_the_run_and_a_finer_one_does_not(tmp_path):
    config = tiny_config(
        write_set(tmp_path / 'data', lines(6, (64, 80))), 'run', {'custom_hooks': []}
    )
    with pytest.raises(InputError, match=r"16-pixel patches.*lower the head's patch_size"):
        train(config)
    config.model.decode_head.patch_size = 4
    assert train(config).iter > 0


@pytest.mark.parametrize(
    ('name', 'folder', 'is_stopped'),
    [
        ('pcaunet_r50_custom', 'stare', True),
        ('pcaunet_r50_horse', 'weizmann_horse_db', False),
        ('pcaunet_r18_camvid', 'camvid11', False),
    ],
)
def test_packaged_configs_on_real_data(name, folder, is_stopped):
    config = load_config(
        name, {'work_dir': 'run', 'train_dataloader.dataset.data_root': str(real_data(folder))}
    )
    config.model.backbone.update(depth=18, stem_channels=4, base_channels=4)  # it is never run
    runner = make_runner(config)
    if is_stopped:
        with pytest.raises(InputError, match='destroys the masks'):
            RoundTripHook().before_train(runner)
    else:
        RoundTripHook().before_train(runner)
        assert 'The masks keep an IoU of 0.9' in Path(runner.logger.log_file).read_text('utf-8')


def test_a_config_with_the_stock_metric_gets_a_report_and_the_same_scores(trained, config):
    config.update(test_evaluator=dict(type='IoUMetric'), load_from=trained.checkpoint)
    runner = make_runner(config)
    assert set(runner.test()) - {'time', 'data_time'} == {'aAcc', 'mIoU', 'mAcc'}
    assert 'Confusion matrix' in Path(runner.log_dir, 'report.html').read_text('utf-8')


def test_grouping_changes_no_parameters_settings():
    model = torch.nn.Sequential(*(torch.nn.Linear(2, 2) for _ in range(4)))
    options = dict(
        optimizer=dict(type='AdamW', lr=0.1), paramwise_cfg=dict(custom_keys={'3': dict(lr_mult=5)})
    )
    stock, grouped = (
        build_optim_wrapper(model, options | extra).optimizer.param_groups
        for extra in ({}, dict(constructor='GroupingConstructor'))
    )
    rates = [
        {p: group['lr'] for group in groups for p in group['params']} for groups in (stock, grouped)
    ]
    assert rates[0] == rates[1] and len(grouped) == 2
