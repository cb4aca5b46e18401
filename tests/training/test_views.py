"""The features for a closed-form fit, and their cache."""

import torch
from mmengine.registry import DefaultScope
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

from mmpca.models.precision import tune_model
from mmpca.training.views import FeatureCache, views_of

MODEL = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor', mean=[128] * 3, std=[64] * 3),
    backbone=dict(type='TimmBackbone', name='test_resnet', out_indices=(1,)),
    decode_head=dict(type='PCADecodeHead', in_channels=32, patch_size=4, num_components=10),
)


def test_features_are_computed_once_in_each_precision(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    with DefaultScope.overwrite_default_scope('mmseg'):
        model = MODELS.build(MODEL).eval()
    labels = SegDataSample(gt_sem_seg=PixelData(data=torch.zeros(1, 32, 32).long()))
    sample = dict(inputs=torch.randint(256, (3, 32, 32)).byte(), data_samples=labels)
    computed = []
    model.backbone.register_forward_hook(lambda _, __, levels: computed.append(levels[0].dtype))
    for precision in 'float32', 'bfloat16':
        tune_model(model, precision)
        [[fresh]], [[cached]] = (
            views_of(model, [sample], False, FeatureCache(model)) for _ in 'ab'
        )
        assert torch.equal(fresh.features, cached.features)
    assert computed == [torch.float32, torch.bfloat16]
