"""The mathematics of objects, against pycocotools and against shapes whose answers are known."""

import contextlib
import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmpca.datasets.masks.regions import decode_mask, encode_mask
from mmpca.objects.found import Objects, connected_objects, id_map
from mmpca.objects.matching import mask_ap, match_objects
from mmpca.objects.measuring import Geometry
from mmpca.objects.outlines import polygons_of
from mmpca.objects.separation import SHAPE_SIDE, Proposals
from mmpca.objects.targets import object_targets
from mmpca.shape.scores import Decoder, Scores


def objects_in(ids, scores=None, labels=None):
    labels = np.ones(ids.max(), np.uint8) if labels is None else labels
    return Objects(ids.astype(np.int32), labels, scores).at_least(1)


def truth_of(objects):
    pairs = zip(objects.labels.tolist(), objects.run_lengths(), strict=True)
    return [(label, counts, False) for label, counts in pairs]


def discs(centres, radii, size=(96, 128)):
    ids = np.zeros(size, np.int32)
    for number, (centre, radius) in enumerate(zip(centres, radii, strict=True), start=1):
        cv2.circle(ids, tuple(map(int, centre)), int(radius), number, -1)
    return ids


@given(arrays(bool, (9, 11), fill=st.nothing()), st.integers(1, 3))
def test_polygons_fill_exactly_the_mask_with_its_holes(pixels, scale):
    mask = pixels.repeat(scale, 0).repeat(scale, 1)
    filled = np.zeros_like(mask)
    for points in polygons_of(mask):
        filled |= decode_mask([points.ravel().tolist()], mask.shape)
    assert np.array_equal(filled, mask)


@given(arrays(np.uint8, (5, 6), elements=st.integers(0, 4)), st.sampled_from([1, 7, 40]))
def test_run_lengths_are_those_of_pycocotools_and_give_the_ids_back(cells, scale):
    objects = objects_in(cells.repeat(scale, 0).repeat(scale, 1))
    expected = [encode_mask(objects.ids == n + 1)['counts'] for n in range(len(objects.labels))]
    assert objects.run_lengths() == expected
    assert np.array_equal(id_map(expected, objects.ids.shape), objects.ids)


def test_a_small_object_lies_on_top_of_a_large_one():
    small, large = (encode_mask(discs([(40, 40)], [radius]))['counts'] for radius in (5, 20))
    assert np.array_equal(
        id_map([small, large], (96, 128)), (3 - discs([(40, 40)] * 2, [20, 5])) % 3
    )


def test_connected_parts_keep_their_classes_and_small_ones_can_be_dropped():
    labels = np.uint8([[1, 0, 2, 2], [0, 1, 2, 0], [0, 0, 0, 255], [1, 0, 0, 255]])
    objects = connected_objects(labels, range(1, 3))
    assert (objects.labels.tolist(), objects.areas().tolist()) == ([1, 1, 2], [2, 1, 3])
    assert objects.at_least(2).ids.tolist() == [[1, 0, 2, 2], [0, 1, 2, 0], [0] * 4, [0] * 4]


def test_a_rectangle_and_a_ring_have_their_measures():
    ids = np.zeros((200, 200), np.int32)
    ids[10:20, 30:70] = 1
    ids[(np.abs(np.hypot(*np.mgrid[-120:80, -100:100]) - 50) <= 10)] = 2
    rectangle, ring = (Geometry.of(*each) for each in objects_in(ids).masks())
    assert (rectangle.area, rectangle.x, rectangle.y) == (400, 49.5, 14.5)
    assert rectangle.perimeter() == pytest.approx(100 - 4 + 2 * 2**0.5)
    assert rectangle.perimeter(height=2, width=0.5) == pytest.approx(80, abs=1)
    assert (ring.x, ring.y) == pytest.approx((100, 120))
    assert ring.perimeter() == pytest.approx(2 * np.pi * 100, rel=0.06)


def test_the_average_precision_is_cocos():
    rng, truths, detections, matches = np.random.default_rng(0), [], [], []
    for image in range(6):
        centres, radii = rng.uniform(0, 96, (12, 2)), rng.uniform(4, 14, 12)
        labels = rng.integers(1, 3, 12, np.uint8)
        truth = truth_of(objects_in(discs(centres, radii), labels=labels))
        truth[0] = (*truth[0][:2], True)
        moved = discs(centres + rng.normal(0, 1.5, (12, 2)), radii)
        found = objects_in(moved, rng.random(12), np.where(rng.random(12) < 0.2, 1, labels))
        matches.append(match_objects(truth, found))
        for rows, objects, scores in (
            (truths, truth, [0] * 12),
            (detections, truth_of(found), found.scores),
        ):
            for (label, counts, crowd), score in zip(objects, scores, strict=False):
                mask = dict(size=[96, 128], counts=counts)
                rows.append(
                    dict(id=len(rows) + 1, image_id=image, category_id=label, segmentation=mask)
                    | dict(iscrowd=int(crowd), area=1, score=score)
                )
    sets = [COCO(), COCO()]
    with contextlib.redirect_stdout(io.StringIO()):
        for each, rows in zip(sets, (truths, detections), strict=True):
            images = [dict(id=n, height=96, width=128) for n in range(6)]
            each.dataset = dict(images=images, annotations=rows, categories=[{'id': 1}, {'id': 2}])
            each.createIndex()
        reference = COCOeval(*sets, 'segm')
        reference.evaluate(), reference.accumulate(), reference.summarize()
    assert 0.1 < reference.stats[0] < 0.9
    assert mask_ap(matches) == pytest.approx(reference.stats[0])


def test_each_kind_of_error_is_counted_once():
    true_ids = np.array([[1, 1, 1, 0, 2, 2, 3, 3, 4, 4, 0, 5, 5, 5, 5, 5, 5, 0, 6, 0, 0]])
    found_ids = np.array([[1, 1, 1, 0, 2, 2, 2, 2, 2, 2, 0, 3, 3, 4, 4, 5, 5, 0, 0, 0, 6]])
    matches = match_objects(truth_of(objects_in(true_ids)), objects_in(found_ids))
    assert matches.errors == dict(missed=[5], extra=[5], merged=[1, 2, 3], split=[4])
    assert matches.accuracies.tolist() == [1 / 11] * 9 and matches.count_error == 0
    nothing = objects_in(0 * true_ids)
    assert match_objects([], nothing).accuracies.min() == 1
    assert match_objects([], objects_in(true_ids)).accuracies.max() == 0
    assert mask_ap([match_objects(truth_of(objects_in(true_ids)), nothing)]) == 0


def perfect_outputs(ids, patch):
    """What a network that had learnt these objects would give, in a basis of single pixels."""
    targets = object_targets(ids)
    outputs = np.full((5 + SHAPE_SIDE**2, *np.floor_divide(ids.shape, patch)), -9, np.float32)
    for row, column in np.ndindex(outputs.shape[1:]):
        x, y = (column + 0.5) * patch, (row + 0.5) * patch
        if number := targets.ids[int(y), int(x)]:
            reach = (targets.boxes[number - 1] - [x, y, x, y]) * [-1, -1, 1, 1] / patch
            score = 3 * targets.depth[int(y), int(x)]
            outputs[:, row, column] = [score, *np.log(reach + 0.5), *targets.shapes[number - 1]]
    return outputs


def proposals_of(outputs, top=0):
    known = dict(
        shapes=np.eye(1 + SHAPE_SIDE**2, SHAPE_SIDE**2, -1), thresholds=np.array([0.4, 0.5])
    )
    decoder = Decoder(1, np.zeros((0, 16)), extra=len(outputs), constants=known)
    return Proposals.of(Scores(outputs, np.multiply(outputs.shape[1:], 4), decoder), top)


@pytest.mark.parametrize('zoom', [1, 3])
def test_touching_objects_of_any_size_are_told_apart_in_row_chunks_too(zoom):
    ids = discs([(40, 48), (88, 40), (96, 70), (112, 72), (3, 3)], [32, 18, 13, 5, 8])
    outputs = perfect_outputs(ids, 4)
    chunks = [proposals_of(outputs[:, top : top + 10], 4 * top) for top in (0, 10, 20)]
    large = ids.repeat(zoom, 0).repeat(zoom, 1)
    found = Proposals.joined(chunks).separate((large > 0).view(np.uint8))
    assert match_objects(truth_of(objects_in(large)), found).accuracies.min() == 1
    assert np.array_equal(found.ids > 0, large > 0)


def test_the_least_area_is_in_pixels_of_the_input():
    ids = discs([(40, 48), (100, 50)], [20, 5])
    proposals, area = proposals_of(perfect_outputs(ids, 4)), np.count_nonzero(ids == 2)
    labels = (ids > 0).view(np.uint8).repeat(3, 0).repeat(3, 1)
    counts = [len(proposals.separate(labels, least_area=n).labels) for n in (area, area + 1)]
    assert counts == [2, 1]


def test_an_object_on_another_is_kept_if_it_is_of_another_class():
    door, handle = discs([(60, 48)], [40]), discs([(70, 50)], [8])
    both = Proposals.joined([proposals_of(perfect_outputs(each, 4)) for each in (door, handle)])
    labels = (door + handle).astype(np.uint8)
    assert np.array_equal(both.separate(labels).label_map(), labels)
    assert not len(both.separate(0 * labels).labels)
