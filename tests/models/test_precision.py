import copy

import pytest
import torch
from torch import nn

from mmpca.models.precision import tune_model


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
