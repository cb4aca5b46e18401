import pytest

from mmpca.utils.classes import default_names, foreground_labels


@pytest.mark.parametrize(
    ('names', 'labels'),
    [
        (['road', 'crack'], [1]),
        (['_Background_', 'cat', 'dog'], [1, 2]),
        (default_names(3), [1, 2]),
        (['sky', 'building', 'road'], [0, 1, 2]),
    ],
)
def test_class_0_is_a_background_unless_it_is_named_as_something_else(names, labels):
    assert list(foreground_labels(names)) == labels
