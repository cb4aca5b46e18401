"""The second step's geometry, between a detector and a segmentor whose answers are known."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet.registry import MODELS as DET_MODELS
from mmdet.structures import DetDataSample
from mmengine.model import BaseModel
from mmengine.structures import InstanceData
from mmseg.models import EncoderDecoder
from mmseg.registry import MODELS
from support import shapes

from mmpca.datasets.instance_masks import label_map
from mmpca.detection.two_step import TwoStepSegmentor
from mmpca.shape import iou
from mmpca.shape.crops import Square


@DET_MODELS.register_module()
class ToldDetector(BaseModel):
    def forward(self, inputs, data_samples, mode):
        return data_samples


@MODELS.register_module()
class BrightnessSegmentor(EncoderDecoder):
    def __init__(self):
        super(EncoderDecoder, self).__init__(dict(type='SegDataPreProcessor'))
        self.out_channels, self.batches = 2, []

    def inference(self, inputs, batch_img_metas):
        self.batches.append(len(inputs))
        return torch.stack([127.5 - inputs[:, 0], inputs[:, 0] - 127.5], 1)


def two_step(**options):
    return TwoStepSegmentor(dict(type='ToldDetector'), dict(type='BrightnessSegmentor'), **options)


def photo_of(mask):
    return np.dstack([mask * np.uint8(255)] * 3)


def predict(model, masks, all_boxes):
    samples = [DetDataSample(photo=photo_of(mask)) for mask in masks]
    for sample, boxes in zip(samples, all_boxes, strict=True):
        sample.pred_instances = InstanceData(
            bboxes=torch.tensor(boxes).float().reshape(-1, 4),
            scores=torch.ones(len(boxes)),
            labels=torch.zeros(len(boxes), dtype=torch.long),
        )
    return model(torch.zeros(len(masks), 3, 8, 8), samples, mode='predict')


@given(
    left=st.floats(-40, 20), top=st.floats(-40, 20), side=st.floats(260, 700),
    crop_size=st.sampled_from([128, 256, 1000]), seed=st.integers(0, 9),
)  # fmt: skip
def test_crop_then_paste_moves_nothing(left, top, side, crop_size, seed):
    mask = np.pad(shapes(1, (150, 190), seed)[0], 20)
    box = (left, top, left + side, top + side)
    [[found]] = two_step(crop_size=crop_size).segment([photo_of(mask)], [[box]])
    assert np.abs(np.argwhere(found).mean(0) - np.argwhere(mask).mean(0)).max() < 0.25
    assert iou(found, mask) > 0.95


def test_a_margin_recovers_what_a_short_box_cuts_off():
    mask = np.pad(np.ones((40, 100), bool), 50)
    for options, width in (dict(margin=0), 80), ({}, 84), (dict(margin=0.25), 100):
        [[found]] = two_step(**options).segment([photo_of(mask)], [[(60, 50, 140, 90)]])
        assert found.any(0).sum() == width


def test_a_square_has_the_boxs_centre_and_longer_side():
    assert Square.around((10, 40, 110, 60)) == Square(10, 0, 100)
    crop = Square(-2, 1, 4).crop(np.arange(1, 13, dtype=np.uint8).reshape(4, 3), 4)
    assert crop.tolist() == [[0, 0, 4, 5], [0, 0, 7, 8], [0, 0, 10, 11], [0, 0, 0, 0]]


def test_no_box_one_pixel_and_boxes_over_or_past_the_edge():
    full = np.ones((20, 30), bool)
    boxes = [(7, 5, 8, 6), (7, 5, 7, 5), (-5, -5, 5, 5), (25, 15, 45, 35), (50, 50, 60, 60)]
    nothing, some = predict(two_step(margin=0), [full, full], [[], boxes])
    assert nothing.pred_instances.masks.shape == (0, 20, 30) and not nothing.pred_mask.any()
    assert some.pred_instances.masks.sum((1, 2)).tolist() == [1, 1, 25, 25, 0]
    assert some.pred_instances.masks[0, 5, 7]


def test_hundreds_of_boxes_of_a_batch_share_bounded_chunks():
    model, masks = two_step(crop_size=16, chunk_size=64), shapes(2, (40, 60))
    boxes = [(x, y, x + 4, y + 4) for x in range(0, 60, 4) for y in range(0, 40, 4)]
    for sample, mask in zip(predict(model, masks, [boxes, boxes]), masks, strict=True):
        assert len(sample.pred_instances) == 150 and np.array_equal(sample.pred_mask, mask)
    assert model.segmentor.batches == [64, 64, 64, 64, 44]


def test_overlaps_do_not_depend_on_the_order():
    masks = np.array([[[1, 1, 1, 0]], [[0, 1, 1, 0]], [[0, 0, 1, 0]]], bool)
    labels, scores = np.array([2, 1, 4]), np.array([0.7, 0.7, 0.9])
    for order in map(list, itertools.permutations(range(3))):
        merged = label_map((1, 4), masks[order], labels[order].tolist(), scores[order].tolist())
        assert merged.tolist() == [[3, 2, 5, 0]]


def test_it_refuses_to_train():
    with pytest.raises(ValueError, match='mmpca join'):
        two_step()(torch.zeros(1, 3, 8, 8), mode='loss')
