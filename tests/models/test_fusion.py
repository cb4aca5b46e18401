import copy
import math

import pytest
import torch
import torch.nn.functional as F
from mmengine.config import Config
from mmseg.registry import MODELS
from support import CONFIGS, fused_options, sample_with, shapes, tiny_config, train

from mmpca import InputError
from mmpca.models import PCADecodeHead


def pyramid(mask, strides):
    """Features that say how much of each cell is object."""
    pixels = torch.tensor(mask).float()[None, None]
    return [F.avg_pool2d(pixels, stride, ceil_mode=True) for stride in strides]


def fused_head(count, **options):
    return PCADecodeHead([1] * count, in_index=list(range(count)), channels=8, **options)


@pytest.mark.parametrize('strides', [(4, 8, 16, 32), (4, 8, 14), (16, 16), (8,)])
@pytest.mark.parametrize('size', [(133, 217), (5, 7)])
@pytest.mark.parametrize('top_down', [None, 6])
def test_any_pyramid_and_size_give_logits_of_that_size(strides, size, top_down):
    head = fused_head(len(strides), top_down_channels=top_down).eval()
    assert head(pyramid(shapes(1, size)[0], strides), size).shape == (1, 2, *size)
    assert head.basis.components.shape == (16, 64)


@pytest.mark.parametrize('level', range(4))
@pytest.mark.parametrize('top_down', [None, 2])
def test_each_level_acts_where_it_lies_in_the_image(level, top_down):
    strides, size, (y, x) = (4, 8, 14, 32), (433, 301), (270, 100)
    head = fused_head(4, top_down_channels=top_down).eval()
    for parameter in head.parameters():
        torch.nn.init.uniform_(parameter, 0.5, 0.6)
    features = [torch.zeros(1, 1, *(math.ceil(side / s) for side in size)) for s in strides]
    before = head.coefficients(features, size)
    stride = strides[level]
    features[level][0, 0, y // stride, x // stride] = 1
    change = (head.coefficients(features, size) - before).sum(2)[0, 0]
    for axis, position in enumerate((y, x)):
        weights = change.sum(1 - axis) / change.sum()
        centre = 8 * (weights * (torch.arange(len(weights)) + 0.5)).sum()
        assert abs(centre - (position // stride + 0.5) * stride) < 2.5


def test_the_strides_are_kept_in_the_checkpoint():
    mask, trained, head = shapes(1, (160, 160))[0], fused_head(2), fused_head(2).eval()
    features = pyramid(mask, (4, 32))
    with pytest.raises(InputError, match='set feature_stride'):
        head(features)
    trained.loss(features, [sample_with(mask)])
    head.load_state_dict(trained.state_dict())
    torch.testing.assert_close(head(features), trained.eval()(features, (160, 160)))


def test_a_fused_model_learns_through_the_runner(shape_folder, tmp_path):
    options = fused_options() | {'train_cfg.max_epochs': 16, 'model.decode_head.attention': True}
    runner = train(tiny_config(shape_folder, tmp_path, options))
    assert runner.model.decode_head.basis.source == 'hook'
    assert runner.test()['IoU'] > 0.8


def test_mistakes_in_the_lists_name_the_fix():
    with pytest.raises(InputError, match='lists of one length'):
        PCADecodeHead([8, 8])
    with pytest.raises(InputError, match='lists of one length'):
        fused_head(2, feature_stride=[4])
    with pytest.raises(InputError, match='has 1 outputs'):
        fused_head(2)([torch.zeros(1, 1, 8, 8)], (32, 32))


def test_parallel_backbones_each_load_their_own_weights(tmp_path):
    config = copy.deepcopy(Config.fromfile(CONFIGS / 'pcaunet-fused_dinov2-s_horse.py').model)
    parts = config.backbone.backbones
    parts.vit.update(num_layers=1, out_indices=(0,))
    for name, part in parts.items():
        weights = MODELS.build({**part, 'init_cfg': None}).state_dict()
        torch.save({key: torch.ones_like(value) for key, value in weights.items()}, f'{name}.pth')
        part.init_cfg.checkpoint = f'{name}.pth'
    backbone = MODELS.build(config.backbone)
    backbone.init_weights()
    assert all((parameter == 1).all() for parameter in backbone.parameters())
    assert [level.shape[-1] for level in backbone(torch.zeros(1, 3, 56, 56))] == [14, 7, 4]
