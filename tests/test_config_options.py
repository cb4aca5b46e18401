import argparse

import pytest

from mmpca import InputError
from mmpca.cli.options import ConfigChanges
from mmpca.datasets.reading import OPTIONS
from mmpca.utils.config_files import read_config
from mmpca.utils.config_options import change_config

OURS, SWAP, DETECTOR = 'pcaunet_r18_horse', 'pca-fcn_r18-d8_cityscapes', 'frcnn_r50_horse'


def parsed(*words):
    parser = argparse.ArgumentParser()
    parser.add_argument('changes', nargs='+', action=ConfigChanges)
    return parser.parse_args(words).changes


def changed(name, *words):
    return read_config(name, parsed(*words))


def test_a_change_to_a_pipeline_variable_reaches_its_data_set_alone():
    config = changed(OURS, 'train_pipeline.2.size=768', 'test_pipeline.1.size=512')
    assert config.train_dataloader.dataset.pipeline[2].size == 768
    assert config.test_dataloader.dataset.pipeline[1].size == 512
    assert config.train_pipeline == config.train_dataloader.dataset.pipeline


def test_variables_of_an_upstream_config_reach_all_their_copies():
    config = changed(
        SWAP, 'test_pipeline.1.scale=(64,32)', 'norm_cfg.type=BN', 'data_preprocessor.size=(8,8)'
    )
    for loader in config.val_dataloader, config.test_dataloader:
        assert loader.dataset.pipeline[1].scale == (64, 32)
    assert config.model.backbone.norm_cfg.type == config.model.auxiliary_head.norm_cfg.type == 'BN'
    assert config.model.data_preprocessor.size == (8, 8)


def test_the_variable_follows_a_change_to_the_data_sets_pipeline():
    assert changed(OURS, 'test_dataloader.dataset.pipeline.1.size=99').test_pipeline[1].size == 99


@pytest.mark.parametrize(
    ('name', 'option', 'message'),
    [
        (OURS, 'trian_cfg.max_epochs=1', 'Nothing reads trian_cfg.*did you mean train_cfg'),
        (OURS, 'max_epochs=1', 'Nothing reads max_epochs'),
        (OURS, 'train_cfg.max_epoch=1', 'no setting max_epoch: did you mean max_epochs'),
        (OURS, 'train_dataloader.batchsize=1', 'did you mean batch_size'),
        (OURS, 'train_pipeline.2.side=768', r'pipeline\.2 has no setting side'),
        (OURS, 'train_pipeline.9.size=768', 'are 0 to 5'),
        (OURS, 'model.decode_hed.num_classes=3', 'did you mean decode_head'),
        (OURS, 'model.decode_head.num_class=3', 'did you mean num_classes'),
        (OURS, 'model.test_cfg.tile=3', 'test_cfg has no setting tile'),
        (OURS, 'model.test_cfg.crop_size=(8,8)', 'mode=slide'),
        (OURS, 'model.data_preprocessor.mean.0=1', 'give its whole value'),
        (OURS, 'optim_wrapper.optimizer.learning_rate=1', 'no setting learning_rate'),
        (OURS, 'default_hooks.checkpont.interval=1', 'did you mean checkpoint'),
        (OURS, 'default_hooks.checkpoint.save_bets=IoU', 'did you mean save_best'),
        (OURS, 'env_cfg.benchmark=True', 'did you mean cudnn_benchmark'),
        (SWAP, 'test_evaluator.metrics=mDice', 'did you mean iou_metrics'),
        (SWAP, 'data_root=here', r'only a variable.*dataloader\.dataset\.data_root'),
        (SWAP, 'crop_size=(8,8)', 'only a variable'),
        (DETECTOR, 'model.test_cfg.rcnn.score_thres=0.5', 'did you mean score_thr'),
    ],
)
def test_an_option_with_no_effect_is_refused(name, option, message):
    with pytest.raises(InputError, match=message) as refusal:
        changed(name, option)
    assert '\n' not in str(refusal.value)


def test_keys_that_something_reads_may_be_added():
    config = read_config(OURS)
    changes = parsed(
        'train_dataloader.dataset.indices=4', 'train_dataloader.drop_last=True',
        'model.decode_head.dropout_ratio=0.1', 'model.backbone.with_cp=True',
        'model.test_cfg.mode=slide', 'model.test_cfg.stride=(8,8)', 'train_cfg.val_interval=2',
        'default_hooks.ema.type=EMAHook', 'default_hooks.ema.momentum=0.1',
        'default_hooks.timer=None', 'default_hooks.checkpoint.save_best=IoU',
        'optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult=0.1', 'compile=True',
    )  # fmt: skip
    expected = read_config(OURS)
    expected.merge_from_dict(changes)
    change_config(config, changes)
    assert config.to_dict() == expected.to_dict()


@pytest.mark.parametrize('name', [OURS, 'pcaunet_r50_custom'])
def test_every_option_of_the_reader_may_be_added(name):
    config = read_config(name, {f'test_dataloader.dataset.{key}': 1 for key in OPTIONS})
    assert config.test_dataloader.dataset.mask_values == 1


def test_a_dict_can_take_the_place_of_none_or_of_a_list():
    config = changed(
        'pcaunet_tiny_synthetic', 'model.backbone.init_cfg.type=Kaiming',
        'param_scheduler._delete_=True', 'param_scheduler.type=ConstantLR',
    )  # fmt: skip
    assert config.model.backbone.init_cfg == dict(type='Kaiming')
    assert config.param_scheduler == dict(type='ConstantLR')


def test_a_value_keeps_its_spaces_and_a_slip_gets_the_usage(capsys):
    assert parsed('a=my data/x', 'b=(1, 2)') == {'a': 'my data/x', 'b': (1, 2)}
    for slip in 'max_epochs', 'a=[1,(2]':
        with pytest.raises(SystemExit):
            parsed(slip)
        assert 'is not KEY=VALUE' in capsys.readouterr().err
