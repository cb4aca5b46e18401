import numpy as np
import pytest

from mmpca.evaluation.comparison import class_differences, paired_difference
from mmpca.evaluation.headline import ImageCounts


def two_models(rng, images, gain):
    """Images differ far more in how hard they are than the models do."""
    unions = rng.integers(500, 2000, (images, 2))
    first = rng.uniform(0.3, 0.8, unions.shape)
    second = first + gain + rng.normal(0, 0.03, unions.shape)
    return [ImageCounts((each * unions).round().astype(int), unions) for each in (first, second)]


@pytest.mark.parametrize('images', [6, 30])
def test_the_interval_holds_the_true_gain_nineteen_times_in_twenty(images):
    rng, names = np.random.default_rng(0), list(map(str, range(images)))
    found = [paired_difference(*two_models(rng, images, 0.05), names) for _ in range(400)]
    assert 0.92 < np.mean([abs(each.gain - 0.05) < each.margin for each in found]) < 0.98
    assert np.mean([each.is_clear for each in found]) > 0.9


def test_copies_of_an_image_do_not_narrow_the_interval():
    models, names = two_models(np.random.default_rng(0), 8, 0), list('abcdefgh')
    copied = [ImageCounts(np.tile(m.overlaps, (9, 1)), np.tile(m.unions, (9, 1))) for m in models]
    assert paired_difference(*copied, names * 9) == pytest.approx(paired_difference(*models, names))


def test_a_class_in_one_image_has_no_interval_and_an_absent_one_no_row():
    unions = np.array([[9, 9, 0], [9, 0, 0], [9, 0, 0]])
    first, second = ImageCounts(0 * unions, unions), ImageCounts(unions, unions)
    common, rare, absent = class_differences(first, second, list('abc'))
    assert common.is_clear and rare == (0, 1, None) and not rare.is_clear and absent is None
