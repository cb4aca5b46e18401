import pytest
from support import python

SCRIPT = """
import sys, mmpca
{first}
assert not {{'mmdet.models', 'sklearn'}} & set(sys.modules)
from mmseg.registry import MODELS
backbone = MODELS.build(dict(type='TIMMBackbone', model_name='resnet10t', pretrained=False))
from mmseg.models import MaskFormerHead, backbones
assert type(backbone) is backbones.TIMMBackbone is globals().get('TIMMBackbone', type(backbone))
for head in MaskFormerHead, MODELS.get('Mask2FormerHead'):
    assert head.__base__.__module__.startswith('mmdet.')
"""


@pytest.mark.parametrize(
    'first',
    [
        "import mmpca.api.training; assert 'timm' not in sys.modules",
        'from mmseg.models.backbones.timm_backbone import TIMMBackbone',
    ],
)
def test_mmdet_and_timm_load_only_for_the_classes_that_need_them(first):
    python('-c', SCRIPT.format(first=first))
