import copy

import pytest
import safetensors.torch
import timm
import torch
from support import tiny_config
from torch.nn.modules.batchnorm import _BatchNorm

from mmpca import InputError
from mmpca.engine.folding import fold_batch_norm
from mmpca.engine.loading import build_model
from mmpca.models.inference import network_input
from mmpca.models.timm_backbone import TimmBackbone
from mmpca.planning.presets import CHANNELS

MOBILENET = 'mobilenetv4_conv_small'


@pytest.mark.parametrize('name', ['mobilenetv4_conv_small', 'resnet10t', 'test_efficientnet'])
def test_folding_removes_batch_norm_and_changes_nothing(name):
    backbone, images = TimmBackbone(name), torch.randn(2, 3, 64, 64)
    for _ in range(3):
        backbone(images)  # moves the statistics
    folded = copy.deepcopy(backbone.eval())
    fold_batch_norm(folded)
    before, after = (
        sum(isinstance(m, _BatchNorm) for m in n.modules()) for n in (backbone, folded)
    )
    assert after <= 1 < before  # a deep stem's last convolution is inside a Sequential
    torch.testing.assert_close(folded(images), backbone(images), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ('name', 'options'),
    [('test_convnext', {}), ('test_vit', dict(dynamic_img_size=True)), ('densenet121', {})],
)
def test_other_families_give_maps_of_the_stated_shapes(name, options):
    backbone = TimmBackbone(name, out_indices=(0, 2), **options)
    shapes = [tuple(level.shape[1:]) for level in backbone(torch.randn(1, 3, 64, 96))]
    stated = zip(backbone.channels, backbone.strides, strict=True)
    assert shapes == [(channels, 64 // stride, 96 // stride) for channels, stride in stated]


def test_the_presets_know_their_backbones_channels():
    for name, channels in CHANNELS.items():
        assert TimmBackbone(name.partition('.')[0], range(5)).channels == list(channels)


@pytest.mark.parametrize(('scheme', 'bands'), [('', 3), ('', 5), ('bands://5/', 5)])
def test_weights_load_in_init_weights_and_not_before(scheme, bands):
    source = dict(type='Pretrained', checkpoint=f'{scheme}whole.safetensors')
    backbone = TimmBackbone('test_resnet', (0, 1), bands, init_cfg=source)  # the file is not there
    whole = timm.create_model('test_resnet').state_dict()
    safetensors.torch.save_file(whole, 'whole.safetensors')
    backbone.init_weights()
    loaded = backbone.features.model.state_dict()
    assert torch.equal(loaded['layer1.0.conv1.weight'], whole['layer1.0.conv1.weight'])
    first, pretrained = loaded['conv1.0.weight'][:, 0], whole['conv1.0.weight'][:, 0]
    assert torch.cosine_similarity(first.flatten(), pretrained.flatten(), 0) > 0.999
    assert not any(name.startswith('layer2') for name in loaded)


def test_another_architectures_weights_are_refused():
    safetensors.torch.save_file({'head.weight': torch.zeros(2)}, 'other.safetensors')
    source = dict(type='Pretrained', checkpoint='other.safetensors')
    with pytest.raises(InputError, match='does not hold the weights of test_resnet'):
        TimmBackbone('test_resnet', init_cfg=source).init_weights()


@pytest.mark.parametrize(
    'arguments',
    [
        dict(name='hf-hub:timm/resnet18.a1_in1k'),
        dict(name='local-dir:.'),
        dict(name='resnet18.a1_in1k'),
        dict(name='resnet19'),
        dict(name='resnet18', pretrained=True),
        dict(name='resnet18', checkpoint_path=3),
        dict(name='resnet18', pretrained_cfg_overlay=dict(file='x.pth')),
        dict(name='resnet18', anything='x.pth'),
        dict(name='resnet18', out_indices=(9,)),
    ],
)
def test_only_plain_names_and_numbers_are_accepted(arguments):
    with pytest.raises(InputError):
        TimmBackbone(**arguments)


def test_norm_eval_keeps_the_statistics():
    backbone = TimmBackbone('test_resnet', norm_eval=True, drop_path_rate=0.1).train()
    before = copy.deepcopy(backbone.state_dict())
    backbone(torch.randn(2, 3, 32, 32))
    torch.testing.assert_close(backbone.state_dict(), before)


@pytest.mark.parametrize('name', [MOBILENET, 'resnet10t', 'test_convnext'])
def test_frozen_stages_keep_their_feature_maps_and_later_ones_learn(name):
    backbone, images = TimmBackbone(name, (1, 2), frozen_stages=1), torch.randn(2, 3, 64, 64)
    before = backbone.eval()(images)
    frozen, later = backbone.train()(images)
    assert later.requires_grad and not frozen.requires_grad
    assert torch.equal(backbone.eval()(images)[0], before[0])


def test_a_mobilenet_can_end_before_its_widening_layer():
    backbone = TimmBackbone(MOBILENET, (3, 4), widen=False)
    levels = backbone(torch.randn(2, 3, 64, 64))
    assert [level.shape[1] for level in levels] == backbone.channels == [96, 128]
    for name, indices in (MOBILENET, (2, 3)), ('resnet10t', (3, 4)):
        with pytest.raises(InputError, match='widen'):
            TimmBackbone(name, indices, widen=False)


def test_pretrained_weights_get_their_own_normalisation_also_from_a_checkpoint():
    def built(tag, **normalisation):
        source = tag and dict(type='Pretrained', checkpoint=f'hf://timm/{MOBILENET}.{tag}')
        backbone = dict(type='TimmBackbone', name=MOBILENET, out_indices=[1], init_cfg=source)
        config = tiny_config('', '', {'model.data_preprocessor': normalisation})
        config.model.type, config.model.backbone = 'EncoderDecoder', backbone
        return build_model(config, None)

    def seen_by_timm(model):
        seen, white = [], torch.full((1, 32, 32, 3), 255)
        model.backbone.features.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
        model.backbone(network_input(model, white))
        return seen[0][0, :, 0, 0].tolist()

    halves, imagenet = built('e3600_r256_in1k'), built('e2400_r224_in1k')
    assert seen_by_timm(halves) == pytest.approx([1, 1, 1])
    assert imagenet.backbone.renormalisation is None
    assert seen_by_timm(built('e3600_r256_in1k', mean=[0] * 3, std=[51] * 3)) == [5, 5, 5]
    described = built(None)
    described.load_state_dict(halves.state_dict())
    assert seen_by_timm(described) == pytest.approx([1, 1, 1])
    halves.load_state_dict(imagenet.state_dict())  # as an earlier release trained it
    assert seen_by_timm(halves) == seen_by_timm(imagenet)
