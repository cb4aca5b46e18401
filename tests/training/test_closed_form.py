"""The closed-form fit is the least-squares solution, and its score is that of refitting."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from support import shapes

from mmpca import InputError
from mmpca.models import PCADecodeHead
from mmpca.models.guided_filter import guided_filter
from mmpca.shape import iou
from mmpca.shape.patches import to_patches
from mmpca.training import closed_form
from mmpca.training.closed_form import View, fit_head
from mmpca.training.ridge import RidgeSums


def images(masks, noise=0.5):
    """The features of a patch are its own pixels, with noise."""
    generator = torch.Generator().manual_seed(0)
    for mask in masks:
        patches = to_patches(torch.tensor(mask == 1).float(), 4)
        features = patches + noise * torch.randn(patches.shape, generator=generator)
        yield [View(features, mask.astype(np.uint8), torch.zeros(3, *mask.shape))]


def new_head():
    return PCADecodeHead(16, patch_size=4, num_components=10)


def predicted(head, view):
    features = view.features.permute(2, 0, 1)[None]
    return head([features], view.labels.shape)[0].argmax(0).bool().numpy()


@given(seed=st.integers(0, 99), penalty=st.floats(0.1, 100), cut=st.integers(1, 39))
def test_running_sums_give_scikit_learns_ridge(seed, penalty, cut):
    torch.manual_seed(seed)
    inputs, targets, weights = (
        torch.randn(40, 5) + 2,
        torch.randn(40, 3),
        torch.rand(40).round(decimals=1),
    )
    first, second = (
        RidgeSums.of(inputs[s], targets[s], weights[s]) for s in (slice(cut), slice(cut, 40))
    )
    weight, bias = first.plus(second).solve(penalty)
    expected = Ridge(penalty).fit(inputs.double(), targets.double(), weights.double().numpy())
    np.testing.assert_allclose(weight, expected.coef_, atol=1e-3)
    np.testing.assert_allclose(bias, expected.intercept_, atol=1e-3)


def test_wide_sums_can_leave_a_part_out():
    torch.manual_seed(0)
    inputs, targets = torch.randn(900, 300), torch.randn(900, 2)
    whole, part = (RidgeSums.of(inputs[:n], targets[:n], torch.ones(n)) for n in (900, 200))
    weight, _ = whole.solve(5, without=part)
    np.testing.assert_allclose(weight, Ridge(5).fit(inputs[200:], targets[200:]).coef_, atol=1e-4)


def test_the_score_is_that_of_fitting_again_without_each_image(monkeypatch):
    monkeypatch.setattr(closed_form, 'PENALTIES', (30,))
    data, masks = list(images(shapes(5))), []
    for index, [view] in enumerate(data):
        fit_head(head := new_head(), data[:index] + data[index + 1 :])
        masks.append((predicted(head, view), view.labels == 1))
    fit = fit_head(new_head(), data)
    assert (fit.images, fit.scored) == (5, 5)
    assert (
        fit.score == pytest.approx(iou(*np.concatenate(masks, 1)), abs=2e-3)
        and 0.6 < fit.score < 0.99
    )


def test_empty_images_cannot_make_a_blank_fit_look_good():
    masks = [*shapes(2), *np.zeros((6, 64, 64), bool)]
    assert fit_head(new_head(), images(masks, noise=100)).score < 0.2


def test_the_penalty_is_chosen_by_that_score(monkeypatch):
    monkeypatch.setattr(closed_form, 'PENALTIES', (10**7, 10, 10**6))
    assert fit_head(new_head(), images(shapes(3))).penalty == 10


def test_scribbles_are_enough_and_unlabelled_images_count_for_nothing(monkeypatch):
    monkeypatch.setattr(closed_form, 'PENALTIES', (30,))
    *training, [unseen] = images(shapes(5), noise=0.2)
    for [view] in training:
        view.labels[np.arange(64) % 12 != 6] = 255
    blank = [View(torch.randn(16, 16, 16) * 99, np.full((64, 64), 255, np.uint8), unseen.image)]
    heads = [new_head(), new_head()]
    assert fit_head(heads[0], training) == fit_head(heads[1], [blank, *training])
    assert torch.equal(heads[0].conv_seg.weight, heads[1].conv_seg.weight)
    assert iou(predicted(heads[0], unseen), unseen.labels == 1) > 0.8
    with pytest.raises(InputError, match='labelled pixel'):
        fit_head(new_head(), [blank])


def test_only_a_few_images_stay_in_memory(monkeypatch):
    monkeypatch.setattr(closed_form, 'KEPT_IMAGES', 2)
    fit = fit_head(new_head(), images(shapes(7)))
    assert (fit.images, fit.scored) == (7, 2)


def test_the_guided_filter_moves_a_blurred_edge_onto_the_images():
    mask = torch.tensor(shapes(1))[None].float()
    image = mask * torch.tensor([0.5, -0.4, 0.1]).view(3, 1, 1) + 0.4
    blurred = F.avg_pool2d(mask, 11, 1, 5)
    before, after = ((each > 0.5) != mask for each in (blurred, guided_filter(blurred, image, 12)))
    assert after.sum() < before.sum() / 4


@pytest.mark.parametrize('penalty', [1e-2, 1, 1e2, 1e4])
def test_nearly_equal_features_are_solved_as_in_float64(penalty):
    torch.manual_seed(0)
    inputs = 3 + torch.randn(500, 1) + 1e-2 * torch.randn(500, 64)
    sums = RidgeSums.of(inputs, torch.randn(500, 2), torch.ones(500))
    system = sums.gram.double() + torch.diag(F.pad(torch.full((64,), penalty), (0, 1)))
    expected = torch.linalg.solve(system, sums.cross.double()).float()
    weight, _ = sums.solve(penalty)
    assert (weight.T - expected[:-1]).norm() < 1e-2 * expected[:-1].norm()
