import pytest
import torch
from support import load_config
from torch.nn.modules.batchnorm import _BatchNorm

from mmpca.engine.folding import fold_batch_norm
from mmpca.engine.loading import build_model


@pytest.mark.parametrize(
    ('name', 'folds_all'),
    [
        ('pcaunet-fused_r18_horse', True),
        ('deeplabv3plus_r50-d8_horse', True),
        ('pidnet-s_horse', False),  # it has blocks that normalise first
    ],
)
@torch.no_grad()
def test_folding_leaves_the_logits_as_they_were(name, folds_all):
    model = build_model(load_config(name), None).eval()

    def norms():
        return [module for module in model.modules() if isinstance(module, _BatchNorm)]

    for norm in norms():
        for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            values.uniform_(0.5, 1.5)
    count, images = len(norms()), torch.randn(1, 3, 64, 96)
    expected = model(images)
    fold_batch_norm(model)
    torch.testing.assert_close(model(images), expected, atol=1e-4, rtol=1e-4)
    assert not norms() if folds_all else 0 < len(norms()) < count / 2
