import pytest
import torch
import torch.nn.functional as F
from mmseg.registry import MODELS
from support import shapes

from mmpca import InputError
from mmpca.models.gated_head import _blurred
from mmpca.utils.config_files import read_config

NAME = 'denoise_pcaunet-gated_r18_horse_all'


def test_an_untrained_head_copies_a_mask_of_any_size():
    model = MODELS.build(read_config(NAME).model).eval()
    masks = torch.from_numpy(shapes(2, (101, 135)))
    logits = model(2 * masks[:, None].float().expand(-1, 3, -1, -1) - 1)
    assert ((logits[:, 1] > 0) != masks).float().mean() < 0.002


def test_the_blur_is_a_centred_box():
    signs = torch.randn(2, 1, 9, 12).sign()
    torch.testing.assert_close(_blurred(signs)[:, :, 2:-2, 2:-2], F.avg_pool2d(signs, 5, 1))


def test_a_plain_backbone_is_refused():
    config = read_config(NAME).model
    config.backbone = config.backbone.backbone
    with pytest.raises(InputError, match='KeepInput'):
        MODELS.build(config)(torch.zeros(2, 3, 64, 64))
