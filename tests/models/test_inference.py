"""Labels that never decode all classes are those of the dense logits."""

import copy
import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import ConfigDict
from mmseg.structures import SegDataSample
from support import fused_options, sample_with, tiny_config

from mmpca.benchmarking.footprint import peak_bytes
from mmpca.engine.loading import build_model
from mmpca.models import PCADecodeHead, chunked_loss, scores
from mmpca.models.tiles import blended_rows, plan_windows
from mmpca.shape import general_basis
from mmpca.shape.winners import Winners

SIDES = st.integers(1, 70)
STOCK_HEAD = dict(_delete_=True, type='FCNHead', in_channels=32, channels=8, num_classes=5)


def assert_best(labels, logits):
    """Apart from ties, which rounding may break either way."""
    chosen = logits.gather(0, torch.as_tensor(labels).long()[None])[0]
    assert (logits.amax(0) - chosen).max() <= 1e-4 * max(1, logits.abs().max())


def random_model(classes, options=None):
    head = {'model.decode_head.num_classes': classes}
    model = build_model(tiny_config('', '', fused_options() | head | (options or {})), None).eval()
    torch.nn.init.normal_(model.decode_head.conv_seg.weight)
    return model


@given(
    seed=st.integers(0, 999),
    classes=st.integers(3, 40),
    ripple=st.sampled_from([0, 0.01, 0.1, 1]),
    basis=st.sampled_from([(4, 1), (4, 10), (4, 16), (8, 16), 'skewed']),
)
def test_pruning_never_drops_a_winner(seed, classes, ripple, basis):
    torch.manual_seed(seed)
    components = torch.randn(5, 16) if basis == 'skewed' else general_basis(*basis).components
    coefficients = ripple * torch.randn(50, classes, len(components))
    coefficients[:, :, 0] = torch.randn(50, classes)
    assert_best(Winners(components)(coefficients), (coefficients @ components).transpose(0, 1))


def test_patches_with_a_clear_winner_are_never_decoded(monkeypatch):
    winners, coefficients = Winners(general_basis(8, 16).components), torch.randn(9, 30, 16) / 50
    coefficients[:, 7] += winners.components.sum(1)
    monkeypatch.setattr(torch.Tensor, 'topk', None)
    assert (winners(coefficients) == 7).all()


@given(
    old=st.tuples(SIDES, SIDES), new=st.none() | st.tuples(SIDES, SIDES), seed=st.integers(0, 99)
)
def test_labels_at_any_size_are_those_of_the_resized_logits(old, new, seed):
    torch.manual_seed(seed)
    head = PCADecodeHead(6, 7, patch_size=8, num_components=16)
    torch.nn.init.normal_(head.conv_seg.weight)
    features = torch.randn(1, 6, 9, 9)
    with torch.no_grad(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, 'FLOATS_AT_ONCE', 500)  # so that there are several bands
        dense = head.decode(head.coefficients_of(features), old)
        expected = F.interpolate(dense, new or old, mode='bilinear')[0]
        for each in scores.PatchScores(features[0], old, head), scores.Scores(dense[0], old):
            assert_best(each.labels(new or old), expected)
            torch.testing.assert_close(each.logits(new or old), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize('classes', [2, 6])
@pytest.mark.parametrize(
    'test_cfg',
    [
        dict(mode='whole'),
        *(dict(mode='slide', crop_size=(64, 64), stride=(n, n)) for n in (32, 43)),
    ],
    ids=['whole', 'windows on the grid', 'windows off it'],
)
def test_mmsegs_results_are_what_its_own_dense_code_gives(classes, test_cfg):
    model, inputs = random_model(classes), torch.randn(2, 3, 96, 160)
    model.test_cfg = ConfigDict(test_cfg)
    meta = dict(ori_shape=(101, 230), img_shape=(96, 160), img_padding_size=np.array([0, 9, 0, 20]))
    flipped = dict(meta, flip=True, flip_direction='horizontal')
    samples = [SegDataSample(metainfo=meta), SegDataSample(metainfo=flipped)]
    stock = model.predict(inputs, copy.deepcopy(samples))  # with gradients, it takes MMSeg's way
    with torch.no_grad():
        ours = model.predict(inputs, samples)
    for found, expected in zip(ours, stock, strict=True):
        as_dict, logits = found.to_dict(), expected.seg_logits.data.detach()
        assert 'data' not in vars(found.seg_logits) and 'data' in vars(expected.seg_logits)
        assert found.pred_sem_seg.data.dtype == torch.int64
        assert_best(found.pred_sem_seg.data[0], logits)
        others = found.cpu().seg_logits.data, pickle.loads(pickle.dumps(found.seg_logits)).data
        for each in (as_dict['seg_logits']['data'], *others):
            torch.testing.assert_close(each, logits, atol=2e-3, rtol=1e-4)


@given(height=st.integers(1, 700), width=st.integers(1, 700), blend=st.booleans())
def test_windows_cover_the_image_with_weights_that_sum_to_one(height, width, blend):
    test_cfg = dict(mode='slide', crop_size=(192, 160), stride=(128, 96), blend=blend)
    rows, columns = plan_windows((height, width), test_cfg)
    image = torch.rand(1, height, width)

    def run(top, lefts):
        return (image[:, top : top + rows.length, x : x + columns.length] for x in lefts)

    assert rows.length <= 192 and columns.length <= 160
    joined = torch.cat([band for _, band in blended_rows(run, rows, columns, 1)], 1)
    torch.testing.assert_close(joined, image)


def test_blending_leaves_no_step_between_windows_that_disagree():
    test_cfg = dict(mode='slide', crop_size=(256, 256), stride=(128, 128), blend=True)
    rows, columns = plan_windows((8, 384), test_cfg)
    outputs = [torch.zeros(1, 8, 256), torch.ones(1, 8, 256)]
    [(_, band)] = blended_rows(lambda top, lefts: iter(outputs), rows, columns, 1)
    assert (band[0, 0, 0], band[0, 0, -1]) == (0, 1) and band.diff().abs().max() < 0.02


@torch.no_grad()
def test_150_classes_take_far_less_memory_than_their_logits():
    model, inputs = random_model(150), torch.randn(1, 3, 384, 384)
    assert peak_bytes(model, lambda: model.predict(inputs)) < 150 * 384**2 * 4 / 3


def test_the_loss_in_bands_has_the_dense_value_and_gradient(monkeypatch):
    head, features = PCADecodeHead(8, 9, patch_size=8, num_components=16), torch.randn(2, 8, 7, 9)
    torch.nn.init.normal_(head.conv_seg.weight, std=0.1)
    labels = torch.randint(9, (2, 50, 70))
    labels[:, :5] = 255
    outcomes, kept = [], []
    for floats in (2**30, 9000):
        monkeypatch.setattr(chunked_loss, 'CPU_FLOATS', floats)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda t, s=sizes: s.append(t.numel()) or t, lambda t: t
        ):
            losses = head.loss([features], list(map(sample_with, labels)))
        total = losses['loss_iou'] + losses['loss_ce']
        outcomes.append((losses, torch.autograd.grad(total, head.conv_seg.weight)))
        kept.append(sum(sizes))
    torch.testing.assert_close(*outcomes)
    assert kept[1] < labels.numel() * 9 / 2 < kept[0]
