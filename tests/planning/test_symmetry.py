"""An augmentation never changes what a label means."""

import numpy as np
import pytest
from planning_support import discs, lines
from sided_masks import arrows, faces
from support import real_data

import mmpca
from mmpca.planning.candidates import read_masks
from mmpca.planning.symmetry import Layout, named_pairs, outlines_line_up, safe_augmentation
from mmpca.shape.round_trip import take_excerpts

UNNAMED, PAIRED = ['class_0', 'class_1', 'class_2'], ['background', 'left eye', 'right eye']


def augmentation(masks, names):
    layout = Layout(names)
    for mask in masks:
        layout.add(mask)
    return safe_augmentation(layout, 'They run in all directions.')


@pytest.mark.parametrize(
    ('names', 'labels'),
    [
        (['bg', 'front_left_door', 'wheel', 'front_right_door'], (0, 3, 2, 1)),
        (['bg', 'RightArm', 'LeftArm', 'Kidney (L)', 'Kidney (R)'], (0, 2, 1, 4, 3)),
        (['bg', 'LEFT-1', 'RIGHT-2', 'LEFT-2', 'RIGHT-1'], (0, 4, 3, 2, 1)),
        (['bg', 'cleft', 'bright spot', 'size L'], (0, 1, 2, 3)),
        (['bg', 'left atrium'], None),
    ],
)
def test_names_pair_up_by_whole_words(names, labels):
    assert named_pairs(names) == labels


@pytest.mark.parametrize('count', [3, 30])
@pytest.mark.parametrize('masks', [faces, lambda count: arrows(2 * count + 20)])
def test_sided_classes_are_swapped_if_named_and_else_not_mirrored(masks, count):
    unnamed, paired = (augmentation(masks(count), names) for names in (UNNAMED, PAIRED))
    assert not unnamed.flip and paired.swap == dict(mirror_labels=[0, 2, 1])
    assert unnamed.max_degrees == paired.max_degrees == 15


def test_a_named_pair_that_is_no_mirror_image_is_not_swapped():
    assert not augmentation(faces(20, radii=(4, 9)), PAIRED).flip
    pointing_left = [np.where(m == 2, 0, m) + 2 * (m[:, ::-1] == 2) for m in arrows(40)]
    assert not augmentation(np.uint8(pointing_left), PAIRED).flip


def test_one_object_that_keeps_to_a_side_is_not_mirrored():
    masks = [np.pad(mask, ((0, 0), (0, 64))) for mask in discs(12, (64, 64), 9)]
    assert not augmentation(masks, UNNAMED[:2]).flip


def test_classes_above_each_other_are_mirrored_but_not_turned():
    found = augmentation((mask.T for mask in faces(20)), UNNAMED)
    assert (found.flip, found.swap, found.max_degrees) == (True, {}, 15)


def test_scattered_classes_may_be_mirrored_and_turned():
    found = augmentation(discs(24, (64, 64), 9, labels=(1, 2)), UNNAMED)
    assert (found.flip, found.swap, found.max_degrees) == (True, {}, 180)


def test_lines_have_a_direction_only_if_they_agree():
    wires = np.zeros((8, 64, 64), np.uint8)
    wires[:, ::9] = 1
    found = [take_excerpts(m, [1], np.random.default_rng(0)) for m in (wires, lines(8, (64, 64)))]
    assert list(map(outlines_line_up, found)) == [True, False]


def test_real_car_parts_pair_up_and_are_sided_without_their_names():
    data = mmpca.read_data(real_data('carparts'))
    layout, _ = read_masks(data, data.train)
    labels = safe_augmentation(layout, None).mirror_labels
    assert data.classes[labels[data.classes.index('left_mirror')]] == 'right_mirror'
    assert 'front_left_door' in layout.sided_classes()
