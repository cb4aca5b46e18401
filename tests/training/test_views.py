"""The features for a closed-form fit, and their cache."""

import pytest
import torch
from mmengine.registry import DefaultScope
from mmengine.structures import PixelData
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

from mmpca.training.views import FeatureCache, views_of
from mmpca.utils.precision import tune_model

MODEL = dict(
    type='EncoderDecoder',
    data_preprocessor=dict(type='SegDataPreProcessor', mean=[128] * 3, std=[64] * 3),
    backbone=dict(type='TimmBackbone', name='test_resnet', out_indices=(0, 1)),
    decode_head=dict(type='PCADecodeHead', in_channels=32, patch_size=4, num_components=10),
)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))


def build(**head):
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope('mmseg'):
        return MODELS.build(dict(MODEL, decode_head=MODEL['decode_head'] | head)).eval()


def packed(labels):
    truth = SegDataSample(gt_sem_seg=PixelData(data=labels[None]))
    return dict(inputs=torch.randint(256, (3, *labels.shape)).byte(), data_samples=truth)


@pytest.mark.parametrize('head', [dict(patch_size=8), dict(in_index=0), dict(feature_stride=8)])
def test_another_heads_features_are_not_taken_from_the_cache(head):
    sample = packed(torch.zeros(32, 32).long())
    list(views_of(build(), [sample], False, FeatureCache(build())))
    model = build(**head)
    [[cached]], [[fresh]] = (
        views_of(model, [sample], False, c) for c in (FeatureCache(model), None)
    )
    assert torch.equal(cached.features, fresh.features.half())


def test_a_mirror_image_swaps_sided_labels():
    sample = packed(torch.tensor([[1, 0, 255, 2]]).repeat_interleave(8, 1).expand(32, -1))
    [[_, mirrored]] = views_of(build(), [sample], True, mirror_labels=[0, 2, 1])
    assert mirrored.labels[0, ::8].tolist() == [1, 255, 0, 2]


def test_features_are_computed_once_in_each_precision():
    model, sample = build(), packed(torch.zeros(32, 32).long())
    computed = []
    model.backbone.register_forward_hook(lambda _, __, levels: computed.append(levels[0].dtype))
    for precision in 'float32', 'bfloat16':
        tune_model(model, precision)
        [[fresh]], [[cached]] = (
            views_of(model, [sample], False, FeatureCache(model)) for _ in 'ab'
        )
        assert torch.equal(fresh.features, cached.features)
    assert computed == [torch.float32, torch.bfloat16]
