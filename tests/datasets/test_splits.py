"""Splits never leak, and are never guessed over the user's own."""

import shutil

import pytest
from data_support import labels_of_scene, write, write_pairs
from hypothesis import given
from hypothesis import strategies as st
from support import noise_photo, save

from mmpca.datasets.formats.listing import Item
from mmpca.datasets.reading import read_data
from mmpca.datasets.splits import _hold_out, group_items, tuning_groups


def names(samples):
    return [sample.name for sample in samples]


def held_out(names, digests=None):
    items = [Item(name, name) for name in names]
    _hold_out(items, group_items(items, digests or names))
    return [item.name for item in items if item.split == 'test']


def test_the_hash_split_is_fixed_and_holds_out_a_fifth():
    found = held_out(list(map(str, range(2000))))
    assert len(found) == pytest.approx(400, abs=40) and found[:3] == ['1', '16', '23']


@given(st.sets(st.text('abc/', min_size=1), max_size=30))
def test_adding_images_moves_none_between_the_splits(added):
    first = list(map(str, range(20)))
    assert held_out(first + sorted(added))[:2] == held_out(first) == ['1', '16']


@given(st.lists(st.integers(0, 9), min_size=2, max_size=30), st.booleans())
def test_copies_stay_together_and_no_side_is_empty_without_need(contents, augmented):
    files = [f'x{c}_jpg.rf.{i:032x}' if augmented else f'{i}/a' for i, c in enumerate(contents)]
    found = held_out(files, None if augmented else list(map(str, contents)))
    sides = [{c for c, f in zip(contents, files, strict=True) if (f in found) == t} for t in (0, 1)]
    assert not sides[0] & sides[1]
    assert sides[0] and bool(sides[1]) == (len(set(contents)) > 1)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=40))
def test_a_tuning_part_is_whole_groups_and_about_its_share(sizes):
    groups = [str(index) for index, size in enumerate(sizes) for _ in range(size)]
    chosen = tuning_groups(groups, 4)
    assert chosen < set(groups) and chosen
    assert abs(sum(group in chosen for group in groups) - len(groups) / 4) <= 6


def test_a_folder_for_each_case_holds_out_a_fifth(tmp_path):
    for case in range(50):
        save(tmp_path / f'images/case{case}/image.png', noise_photo((40, 64), case))
        save(tmp_path / f'masks/case{case}/image.png', labels_of_scene(0))
    assert 6 <= len(read_data(tmp_path).test) <= 14


@pytest.mark.parametrize('layout', ['images/{}', '{}/images'])
def test_three_folders_are_three_splits(tmp_path, layout):
    for split, scenes in (('Training', range(4)), ('valid', (4, 5)), ('test', (6, 7))):
        photos = layout.format(split) + '/s{i}.jpg'
        write_pairs(tmp_path, photos, photos.replace('images', 'masks')[:-3] + 'png', scenes)
    data = read_data(tmp_path)
    assert (names(data.val), names(data.test), len(data.train)) == (['s4', 's5'], ['s6', 's7'], 4)


def test_validation_images_are_never_trained_on(tmp_path):
    write(write_pairs(tmp_path) / 'val.txt', 'images/s4.jpg masks/s4.png\ns5\ns6')
    write(tmp_path / 'test.txt', 's6\ns7')
    data = read_data(tmp_path)
    assert (names(data.val), names(data.test), len(data.train)) == (['s4', 's5'], ['s6', 's7'], 4)
    assert 'val.txt and test.txt' in data.split_rule and 's6' in data.problems[0]


def test_a_leak_in_the_users_split_is_reported_with_its_files(tmp_path):
    write(write_pairs(tmp_path) / 'test.txt', 's6\ns7')
    shutil.copy(tmp_path / 'images/s7.jpg', tmp_path / 'images/s2.jpg')
    [line] = read_data(tmp_path).problems
    assert 'leaks' in line and 's2.jpg (train)' in line and 's7.jpg (test)' in line


def test_a_class_that_is_only_held_out_is_reported(tmp_path):
    write(write_pairs(tmp_path) / 'test.txt', 's6\ns7')
    save(tmp_path / 'masks/s7.png', labels_of_scene(7) + (labels_of_scene(7) == 2))
    [line] = read_data(tmp_path).problems
    assert 'no training mask' in line and 'class_3' in line
