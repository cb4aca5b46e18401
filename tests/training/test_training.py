"""Whole runs through the Runner, with the options of MMSeg and MMEngine that users rely on."""

import shutil

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmseg.apis import MMSegInferencer, inference_model, init_model
from PIL import Image
from support import make_runner, real_data, tiny_config, train

from mmpca.shape import iou
from mmpca.utils.precision import best_dtype


def rescored(trained, options):
    config = Config.fromfile(trained.config)
    config.merge_from_dict({'work_dir': 'run', 'load_from': trained.checkpoint, **options})
    return make_runner(config).test()


def test_training_learns_and_the_checkpoint_scores_the_same(trained):
    assert trained.scores['IoU'] > 0.7
    assert rescored(trained, {}) == pytest.approx(trained.scores)


def test_mmsegs_python_interfaces_agree(trained):
    photo, mask = trained.test_pairs[0]
    model = init_model(trained.config, trained.checkpoint, 'cpu')
    from_path = inference_model(model, str(photo)).pred_sem_seg.data[0].numpy()
    assert iou(from_path > 0, np.array(Image.open(mask))) > 0.6
    bgr = np.array(Image.open(photo))[:, :, ::-1].copy()
    assert np.array_equal(inference_model(model, bgr).pred_sem_seg.data[0], from_path)
    inferencer = MMSegInferencer(trained.config, trained.checkpoint, device='cpu')
    assert np.array_equal(inferencer(str(photo))['predictions'], from_path)


def test_sliding_windows_line_up(trained):
    window = dict(mode='slide', crop_size=(64, 64), stride=(16, 16))
    scores = rescored(trained, {'model.test_cfg': window})
    assert scores['IoU'] == pytest.approx(trained.scores['IoU'], abs=0.05)


def test_the_stock_metric_works_beside_ours(trained):
    scores = rescored(trained, {'test_evaluator': dict(_delete_=True, type='IoUMetric')})
    assert 100 * trained.scores['IoU'] < scores['mIoU'] < 100


@pytest.mark.parametrize('ours_is_auxiliary', [False, True])
def test_it_trains_beside_a_stock_head(config, ours_is_auxiliary):
    heads = [
        config.model.decode_head,
        dict(type='FCNHead', in_channels=32, channels=8, num_classes=2),
    ]
    config.model.decode_head, config.model.auxiliary_head = heads[:: -1 if ours_is_auxiliary else 1]
    runner = train(config)
    name = 'aux' if ours_is_auxiliary else 'decode'
    assert [key for key in runner.message_hub.log_scalars if 'loss_iou' in key] == [
        f'train/{name}.loss_iou'
    ]
    assert (
        getattr(runner.model, 'auxiliary_head' if ours_is_auxiliary else 'decode_head').basis.source
        == 'hook'
    )


@pytest.mark.parametrize('update_buffers', [False, True])
def test_ema_saves_the_fitted_basis(config, trained, update_buffers):
    config.custom_hooks.append(dict(type='EMAHook', momentum=0.1, update_buffers=update_buffers))
    runner = train(config)
    saved = torch.load('run/epoch_1.pth')['state_dict']
    assert torch.equal(saved['decode_head.basis.components'], trained.head.basis.components)
    assert (saved['decode_head.stride'], saved['decode_head.basis.origin_code']) == (16, 1)
    assert not torch.equal(
        saved['decode_head.conv_seg.weight'], runner.model.decode_head.conv_seg.weight.cpu()
    )
    config.resume, config.train_cfg.max_epochs = True, 2
    assert torch.equal(
        train(config).model.decode_head.basis.components, trained.head.basis.components
    )


def test_a_compiled_training_step_learns_the_same(config):
    config.train_dataloader.dataset.indices = 16
    plain = train(config).model.decode_head.conv_seg.weight
    shutil.rmtree('run')
    # This back end traces both passes like the default one, but needs no C++ compiler.
    config.compile = dict(backend='aot_eager')
    compiled = train(config).model.decode_head.conv_seg.weight
    torch.testing.assert_close(compiled, plain, rtol=0, atol=1e-3)


def test_the_learning_rate_warms_up_and_decays_over_any_length(config):
    rates = []

    class Recorder(Hook):
        def before_train_iter(self, runner, **_):
            rates.append([group['lr'] for group in runner.optim_wrapper.optimizer.param_groups])

    config.merge_from_dict({'train_cfg.max_epochs': 5, 'train_dataloader.dataset.indices': 32})
    runner = make_runner(config)
    runner.register_hook(Recorder())
    runner.train()
    backbone, head = np.array(rates)[:, [0, -1]].T / config.optim_wrapper.optimizer.lr
    np.testing.assert_allclose(backbone, [0.5, 1, *np.arange(18, 0, -1) / 18])
    assert np.ptp(head / backbone) < 1e-9 and head[1] > 1


@pytest.mark.parametrize(
    ('precision', 'dtype'),
    [
        ('float32', torch.float32),
        ('bfloat16', torch.bfloat16),
        pytest.param('float16', torch.float16, marks=pytest.mark.cuda),
    ],
)
def test_the_backbone_runs_at_the_set_precision_and_the_head_in_float32(config, precision, dtype):
    config.default_hooks.precision.precision = precision
    config.train_dataloader.dataset.indices = config.test_dataloader.dataset.indices = 2
    runner, seen = make_runner(config), set()

    def record(module, inputs, output):
        fast = output.is_contiguous(memory_format=torch.channels_last)
        seen.add((module.training, module.kernel_size, output.dtype, fast))

    for convolution in (runner.model.backbone.conv1, runner.model.decode_head.conv_seg):
        convolution.register_forward_hook(record)
    runner.train()
    runner.test()
    expected = [((7, 7), dtype, True), ((1, 1), torch.float32, True)]
    assert seen == {(training, *rest) for training in (True, False) for rest in expected}
    assert all(parameter.isfinite().all() for parameter in runner.model.parameters())
    assert hasattr(runner.optim_wrapper, 'loss_scaler') == (precision == 'float16')


@pytest.mark.parametrize(('native', 'dtype'), [(True, torch.bfloat16), (False, torch.float32)])
def test_auto_precision_follows_the_processor(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, '_is_avx512_bf16_supported', lambda: native, raising=False)
    assert best_dtype(torch.device('cpu')) == dtype


@pytest.mark.cuda
def test_cuda_learns_in_mixed_precision_by_default(config):
    config.merge_from_dict(
        {'default_hooks.precision.precision': 'auto', 'train_cfg.max_epochs': 30}
    )
    runner = train(config)
    assert runner.model.autocast_dtype != torch.float32
    assert runner.test()['IoU'] > 0.7


def test_real_voc_masks_train_21_classes():
    config = tiny_config(real_data('voc_sample'), 'run', {'model.decode_head.num_classes': 21})
    config.train_dataloader.dataset.type, config.train_cfg.max_epochs = 'VOCMaskDataset', 5
    runner = train(config)
    assert runner.train_dataloader.dataset.coding.ignore_value == 255
    losses, _ = runner.message_hub.get_scalar('train/loss').data
    assert losses[-1] < losses[0]
