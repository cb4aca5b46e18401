"""Labels that never decode all classes are those of the dense logits."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import ConfigDict
from mmseg.models import EncoderDecoder
from mmseg.structures import SegDataSample
from support import fused_options, sample_with, tiny_config

from mmpca.benchmarking.footprint import peak_bytes
from mmpca.engine.loading import build_model
from mmpca.models import PCADecodeHead, PCASegmentor
from mmpca.shape import general_basis, scores
from mmpca.shape.masks import resize
from mmpca.shape.scores import Decoder, Scores, joined, labels_of
from mmpca.shape.tiles import Tiling, blend_tiles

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
    old=st.tuples(SIDES, SIDES),
    new=st.none() | st.tuples(SIDES, SIDES),
    classes=st.sampled_from([2, 3, 7]),
    seed=st.integers(0, 99),
)
def test_labels_at_any_size_are_those_of_the_resized_logits(old, new, classes, seed):
    torch.manual_seed(seed)
    head, new = (
        PCADecodeHead(30, classes, patch_size=8, num_components=16, feature_stride=8),
        new or old,
    )
    torch.nn.init.normal_(head.conv_seg.weight)
    features = [torch.randn(1, 30, 9, 9)]
    with torch.no_grad(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores, 'FLOATS_AT_ONCE', 500)  # so that there are several row chunks
        dense = head(features, old)[0].numpy()
        expected = torch.tensor(np.stack([resize(plane, new) for plane in dense]))
        by_patch = Scores(head.patch_outputs(features, old)[0].numpy(), old, head.decoder())
        assert (by_patch.decoder.weight is not None) == (classes == 7)
        for each in by_patch, Scores(dense, old):
            assert_best(each.labels(new), expected)
            assert_best(labels_of(each.row_chunks(), old, new), expected)
            np.testing.assert_allclose(each.logits(new), expected, atol=2e-3, rtol=1e-4)
        highest = torch.tensor(dense).softmax(0).amax(0)
        np.testing.assert_allclose(by_patch.confidence(old), highest, atol=1e-3)


@given(
    seed=st.integers(0, 999), classes=st.integers(9, 40), ripple=st.sampled_from([0, 0.01, 0.1, 1])
)
def test_ruling_classes_out_never_drops_the_best_one(seed, classes, ripple):
    rng, basis = np.random.default_rng(seed), general_basis(4, 10)
    coefficients = np.float32(ripple * rng.normal(size=(classes, 10, 1, 3)))
    coefficients[:, 0] = rng.normal(size=(classes, 1, 1))
    decoder = Decoder(classes, basis.components.numpy(), basis.mean.numpy())
    found = Scores(coefficients.reshape(-1, 1, 3), (4, 12), decoder).labels((4, 12))
    assert_best(found, torch.tensor(basis.decode(coefficients)))


def test_a_tie_goes_to_the_first_class_also_among_over_256():
    logits = np.random.default_rng(0).integers(0, 200, (300, 9, 11)).astype(np.float32)
    assert np.array_equal(Scores(logits, (9, 11)).labels((9, 11)), logits.argmax(0))


def test_only_our_heads_change_an_encoder_decoder():
    for options, expected in (
        ({}, PCASegmentor),
        ({'model.decode_head': STOCK_HEAD}, EncoderDecoder),
    ):
        config = tiny_config('', '', options | {'model.type': 'EncoderDecoder'})
        assert type(build_model(config, None)) is expected


@pytest.mark.parametrize('classes', [2, 6])
@pytest.mark.parametrize(
    'test_cfg',
    [
        dict(mode='whole'),
        *(dict(mode='slide', crop_size=(64, 64), stride=(n, n)) for n in (32, 43)),
    ],
    ids=['whole', 'tiles on the grid', 'tiles off it'],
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
def test_tiles_cover_the_image_with_weights_that_sum_to_one(height, width, blend):
    test_cfg = dict(mode='slide', crop_size=(192, 160), stride=(128, 96), blend=blend)
    spans = Tiling.of(test_cfg, None).spans((height, width))
    assert (spans is None) == (height <= 192 and width <= 160)
    image = np.random.default_rng(0).random((1, height, width), np.float32)

    def run(rows, columns):
        tiles = [image[:, rows, each] for each in columns]
        assert all(tile.shape[1] <= 192 and tile.shape[2] <= 160 for tile in tiles)
        return [Scores(tile, tile.shape[1:]) for tile in tiles]

    if spans:
        blended = joined(blend_tiles(run, *spans, (height, width)))
        np.testing.assert_allclose(blended.output, image, rtol=1e-5)


def test_blending_leaves_no_step_between_tiles_that_disagree():
    spans = Tiling((256, 256), (128, 128), blend=True).spans((8, 384))
    tiles = [Scores(np.full((1, 8, 256), value, np.float32), (8, 256)) for value in (0, 1)]
    [[row, *_]] = joined(blend_tiles(lambda *_: tiles, *spans, (8, 384))).output
    assert (row[0], row[-1]) == (0, 1) and np.abs(np.diff(row)).max() < 0.02


@torch.no_grad()
def test_150_classes_take_far_less_memory_than_their_logits():
    model, inputs = random_model(150), torch.randn(1, 3, 384, 384)
    in_pytorch = peak_bytes(model, lambda: model.predict(inputs))
    tracemalloc.start()
    model.predict(inputs)
    _, in_numpy = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert in_pytorch + in_numpy < 150 * 384**2 * 4 / 3


@torch.no_grad()
def test_a_mirrored_sample_gets_its_left_and_right_classes_back():
    model, inputs = random_model(3), torch.randn(1, 3, 32, 48)
    flipped = SegDataSample(metainfo=dict(flip=True, flip_direction='horizontal'))
    [plain] = model.predict(inputs, [copy.deepcopy(flipped)])
    model.test_cfg = ConfigDict(mode='whole', mirror_labels=[0, 2, 1])
    [swapped] = model.predict(inputs, [flipped])
    assert torch.equal(swapped.seg_logits.data, plain.seg_logits.data[[0, 2, 1]])
    assert_best(swapped.pred_sem_seg.data[0], swapped.seg_logits.data)
    assert torch.equal(model.predict(inputs)[0].seg_logits.data, plain.seg_logits.data.flip(-1))


def test_a_small_crop_does_not_hide_a_vits_stride_of_14():
    vit = dict(type='VisionTransformer', patch_size=14, patch_pad=0, embed_dims=32, num_heads=2)
    config = tiny_config('', '')
    config.model.backbone = dict(vit, num_layers=1, img_size=56)
    model = build_model(config, None)
    model.loss(torch.randn(2, 3, 64, 64), [sample_with(torch.ones(64, 64))] * 2)
    assert model.decode_head.known_strides == [14]
