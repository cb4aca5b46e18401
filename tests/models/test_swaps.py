"""One contract for every stock config whose head has been swapped."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from mmengine.analysis import get_model_complexity_info
from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.runner import load_checkpoint
from mmseg.registry import MODELS
from support import CONFIGS, sample_with, shapes

SWAPS = sorted(CONFIGS.glob('swaps/*.py'))
STRIDES = {'d8': 8, 's16': 16, 'b0': 32, 't': 32}


def build(config):
    init_default_scope('mmseg')
    return revert_sync_batchnorm(MODELS.build(copy.deepcopy(config.model)))


def predict(model, size):
    photo = torch.randint(0, 256, (3, *size), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        batch = dict(inputs=[photo], data_samples=[sample_with(torch.zeros(size))])
        return model.eval().test_step(batch)[0]


@pytest.mark.parametrize('path', SWAPS, ids=lambda path: path.stem)
def test_contract(path, tmp_path):
    config = Config.fromfile(path)
    config.model.data_preprocessor.size = (64, 64)
    stride = STRIDES[path.stem.split('_')[1].rpartition('-')[2]]
    model = build(config)
    head = model.decode_head
    assert model.eval()(torch.zeros(1, 3, 64, 96)).shape == (1, head.num_classes, 64, 96)

    before = head.conv_seg.weight.clone()
    batch = dict(
        inputs=list(torch.rand(2, 3, 60, 64) * 255),
        data_samples=[sample_with(mask * 7) for mask in shapes(2, (60, 64))],
    )
    # DistributedDataParallel stops at the second step if a parameter got no gradient.
    waiting = {name: each for name, each in model.named_parameters() if each.requires_grad}
    for name, parameter in waiting.items():
        parameter.register_hook(lambda gradient, name=name: waiting.__delitem__(name))
    losses = model.train().train_step(batch, build_optim_wrapper(model, config.optim_wrapper))
    assert list(waiting) == []
    assert losses['loss'].isfinite() and not torch.equal(head.conv_seg.weight, before)
    assert (int(head.stride), head.basis.source) == (stride, 'general')

    # MiT's first attention layer reduces a stride-4 map by 8, so it needs 29 pixels.
    for size in [(33, 133), (30, 29)]:
        assert predict(model, size).pred_sem_seg.shape == size

    torch.save(model.state_dict(), tmp_path / 'model.pth')
    loaded = build(config)
    load_checkpoint(loaded, str(tmp_path / 'model.pth'))
    assert torch.equal(*(predict(each, (40, 50)).seg_logits.data for each in (model, loaded)))

    # The backbone's real feature map, with a mask's true coefficients written into its cells.
    mask = torch.tensor(shapes(1, (150, 107)))
    head.conv_seg.weight.data.zero_()[7 * 64 : 8 * 64, :64, 0, 0] = torch.eye(64)
    head.conv_seg.bias.data.zero_()

    def inject(backbone, inputs, outputs):
        features = outputs[head.in_index]
        assert features.shape[2:] == (math.ceil(150 / stride), math.ceil(107 / stride))
        cells = F.interpolate(head.basis.encode(mask), scale_factor=32 // stride)
        features[:, :64] = cells[:, :, : features.shape[2], : features.shape[3]]

    model.backbone.register_forward_hook(inject)
    logits = predict(model, (150, 107)).seg_logits.data
    assert torch.equal(logits[7] > 0, head.basis.reconstruct(mask)[0])


def test_the_flop_counter_sees_the_true_grid_of_an_untrained_model():
    model = build(Config.fromfile(CONFIGS / 'swaps/pca-fcn_r18-d8_cityscapes.py')).eval()
    model.auxiliary_head = None
    whole, backbone = (
        get_model_complexity_info(part, (3, 64, 96), show_table=False, show_arch=False)['flops']
        for part in (model, model.backbone)
    )
    patches, coefficients = 2 * 3, 19 * 64
    assert whole - backbone == pytest.approx(patches * coefficients * (512 + 32 * 32), rel=0.01)
