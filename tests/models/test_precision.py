import copy

import pytest
import torch
from mmseg.models import VisionTransformer
from torch import nn

from mmpca.utils.precision import tune_model


@pytest.mark.parametrize(('channels', 'fast_layout'), [(4, False), (15, False), (16, True)])
def test_narrow_strided_shortcuts_avoid_the_layout_in_which_onednn_crashes(channels, fast_layout):
    model = nn.Sequential(nn.Conv2d(3, channels, 3), nn.Conv2d(channels, 32, 1, stride=2))
    exact, images = copy.deepcopy(model).double(), torch.randn(8, 3, 18, 26)
    tune_model(model, 'float32')
    outputs = model(images)
    assert outputs.is_contiguous(memory_format=torch.channels_last) == fast_layout
    outputs.square().mean().backward()
    exact(images.double()).square().mean().backward()
    torch.testing.assert_close(model[1].weight.grad, exact[1].weight.grad.float())


def test_a_frozen_vit_gives_the_same_features_through_the_fused_attention():
    options = dict(img_size=32, patch_size=8, embed_dims=16, num_heads=2, num_layers=2)
    stock = VisionTransformer(**options, frozen_exclude=['layers.1.'])
    tuned, images = copy.deepcopy(stock), torch.randn(3, 3, 32, 48)
    tune_model(tuned, 'float32')
    with torch.profiler.profile() as profile:
        features = tuned(images)
    torch.testing.assert_close(features, stock(images))
    assert 'aten::bmm' not in {event.name for event in profile.events()}


@pytest.mark.parametrize(
    ('kernel', 'stride', 'learns_in'),
    [(3, 1, 'c10::BFloat16'), (3, 2, 'float'), (5, 1, 'float')],
)
def test_depthwise_layers_avoid_the_slow_bfloat16_gradient(kernel, stride, learns_in):
    model = nn.Sequential(nn.Conv2d(3, 16, 1), nn.Conv2d(16, 16, kernel, stride, groups=16))
    exact, images = copy.deepcopy(model), torch.randn(2, 3, 12, 12)
    tune_model(model, 'bfloat16')
    model = copy.deepcopy(model)  # as EMA does

    def depthwise_type():
        with torch.profiler.profile(record_shapes=True) as profile:
            assert model(images).dtype == torch.bfloat16
        calls = [event for event in profile.events() if event.name == 'aten::convolution']
        return calls[-1].input_dtypes[0]

    assert depthwise_type() == learns_in
    with torch.no_grad():
        assert depthwise_type() == 'c10::BFloat16'
    for network in model, exact:
        network(images).float().square().mean().backward()
    torch.testing.assert_close(model[1].weight.grad, exact[1].weight.grad, atol=0.01, rtol=0.05)
