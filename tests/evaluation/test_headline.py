import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, jaccard_score

from mmpca.evaluation.class_scores import ClassScores
from mmpca.evaluation.headline import ImageCounts, is_clearly_better
from mmpca.shape.overlap import count_pairs

BINARY = ['background', 'crack']


def pairs_of(truths, predictions):
    return [count_pairs(*pair) for pair in zip(truths, predictions, strict=True)]


def pooled(names, truths, predictions):
    return ClassScores.from_pairs(names, count_pairs(truths, predictions), 255)


def with_ious(ious):
    return ImageCounts(np.array(ious)[:, None] * 1000, np.full((len(ious), 1), 1000))


@given(st.integers(0, 999), st.sampled_from(['background', 'sky']))
def test_the_headline_is_the_mean_iou_of_the_classes_that_are_no_background(seed, first):
    rng, names = np.random.default_rng(seed), [first, 'cat', 'dog', 'absent']
    truth, predicted = rng.choice([0, 1, 2, 255], (3, 9, 11)), rng.integers(0, 3, (3, 9, 11))
    counted = truth[truth != 255], predicted[truth != 255]
    expected = jaccard_score(*counted, average=None)[int(first == 'background') :].mean()
    classes = pooled(names, truth, predicted)
    assert classes.class_iou == pytest.approx(expected)
    assert classes.kappa == pytest.approx(cohen_kappa_score(*counted))
    counts = ImageCounts.from_pairs(names, pairs_of(truth, predicted))
    assert counts.score == pytest.approx(expected)
    rest = pooled(names, truth[1:], predicted[1:])
    assert counts.scores_without_each[0] == pytest.approx(rest.class_iou)


def test_a_blank_model_scores_nothing_however_many_images_are_empty():
    truth = np.zeros((20, 8, 8), np.uint8)
    assert pooled(BINARY, truth, truth).class_iou is None
    truth[0, 2] = 1
    blank = pooled(BINARY, truth, 0 * truth)
    assert blank.class_iou == 0 and blank.kappa == pytest.approx(0)


def test_noise_on_four_images_is_seldom_a_clear_lead_and_a_steady_gain_is():
    rng = np.random.default_rng(0)

    def share_of_leads(gain):
        images = rng.uniform(0.5, 0.8, (500, 1, 4)) + rng.normal(0, 0.02, (500, 2, 4))
        return np.mean([is_clearly_better(with_ious(a + gain), with_ious(b)) for a, b in images])

    assert share_of_leads(0) < 0.025 and share_of_leads(0.15) > 0.95


def test_a_collapse_is_clear_even_on_one_image():
    assert is_clearly_better(with_ious([0.6]), with_ious([0.1]))
    assert not is_clearly_better(with_ious([0.6]), with_ious([0.5]))
