"""Splits never leak, never move an image, and are never guessed over the user's own."""

import hashlib
import shutil
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from data_support import labels_of_scene, write, write_coco, write_pairs
from support import noise_photo, real_data, save

from mmpca import InputError
from mmpca.datasets import splits
from mmpca.datasets.fingerprints import find_copies, fingerprint_of
from mmpca.datasets.groups import group_images
from mmpca.datasets.images import read_pixels
from mmpca.datasets.reading import read_data


def names(samples):
    return [sample.name for sample in samples]


def fingerprint(pixels):
    return fingerprint_of(np.atleast_3d(pixels), hashlib.sha256(pixels.tobytes()).hexdigest())


def landscape(seed, size=(96, 200)):
    return cv2.resize(noise_photo((12, 25), seed), size[::-1], interpolation=cv2.INTER_CUBIC)


def members(listed, labels=lambda name: {0, 1}):
    """Unrelated images with these names."""
    prints = [fingerprint(noise_photo((17, 17), list(name.encode()))) for name in listed]
    return [
        SimpleNamespace(
            name=name, group=group.name, copy_group=group.copies, fingerprint=each,
            class_pixels=[label in labels(name) for label in range(4)],
        )
        for name, each, group in zip(listed, prints, group_images(listed, prints), strict=True)
    ]  # fmt: skip


def sides(root, samples, held_out=0.1):
    found = {}
    for sample, is_test in zip(samples, splits.testing_part(root, samples, ()), strict=True):
        found[sample.name] = 'test' if is_test else 'train'
    train = [sample for sample in samples if found[sample.name] == 'train']
    data = SimpleNamespace(root=root, train=train, train_only=frozenset())
    for sample, is_held in zip(train, splits.validation_part(data, held_out), strict=True):
        found[sample.name] = 'val' if is_held else 'train'
    return found


def on_side(found, side):
    return [name for name in found if found[name] == side]


def test_the_hash_split_is_fixed_and_holds_out_its_shares(tmp_path):
    found = sides(tmp_path, members(list(map(str, range(1000)))))
    assert on_side(found, 'test')[:3] == ['1', '16', '23']
    assert len(on_side(found, 'test')) == pytest.approx(200, abs=30)
    assert len(on_side(found, 'val')) == pytest.approx(80, abs=20)


@pytest.mark.parametrize('held_out', [0.1, 4, None])
@pytest.mark.parametrize('pattern', ['img{i}', 'batch{step}_{i}', 'car{car}_{i}'])
def test_adding_images_moves_none(tmp_path, pattern, held_out):
    def labels(name):
        return {0} | {label for label in (1, 2, 3) if sum(name.encode()) % (3 * label) == 0}

    numbers, listed, before = np.random.default_rng(0).permutation(60), [], {}
    for step, added in enumerate(np.split(numbers, 5)):
        listed = sorted(listed + [pattern.format(i=i, step=step, car=i % 15) for i in added])
        found = sides(tmp_path, members(listed, labels), held_out)
        assert before.items() <= found.items()
        assert sides(tmp_path, members(listed, labels), held_out) == found
        before = found


@pytest.mark.parametrize('seed', range(8))
def test_validation_holds_every_class_where_most_images_are_empty(tmp_path, seed):
    listed = [f'part{number}' for number in range(100 * seed, 100 * seed + 60)]
    defects = dict(zip(listed, [1, 1, 1, 1, 2, 2, 2, 2, 2, 3], strict=False))
    found = sides(tmp_path, members(listed, lambda name: {0, defects.get(name, 0)}))
    seen = {
        side: [defects[n] for n in on_side(found, side) if n in defects] for side in found.values()
    }
    spare = {label for label in (1, 2) if (seen['train'] + seen['val']).count(label) > 1}
    assert spare and spare <= set(seen['val']) <= set(seen['train']) and seen['test']


def test_a_capped_validation_keeps_a_rare_class():
    samples = members(list(map(str, range(100))), lambda name: {0, 2} if name == '7' else {0})
    assert splits.cover_classes(samples, 10) == [0, 7, *range(10, 100, 10)]


@pytest.mark.parametrize(
    ('pattern', 'count'),
    [
        ('0a{s}f2c_{i:02}', 6),
        ('{s}_{i:03}', 6),
        ('scene{s}_{i}_512', 6),
        ('patient{s}/{i}', 6),
        ('site1_p{s}_slice{i}', 6),
        ('{word}_frame_{i}', 6),
        ('{word}_jpg.rf.{i:032x}', 6),
        ('IMG_2024-05-0{s}_{i}', 6),
        ('horse{n:03}', 24),
        ('IMG_{n:04}', 24),
        ('v2_{n}', 24),
        ('frame_{n}', 24),
        ('ortho_tile_{n}', 24),
        ('{word}_{i}', 24),
        ('{word}/{i}', 24),
        ('201{s}_{i:06}', 24),
        ('class{s}_{i}', 24),
    ],
)
def test_names_of_one_source_are_a_group_and_plain_numbers_are_not(pattern, count):
    words = ['cat', 'dog', 'emu', 'fox', 'gnu', 'hen']
    listed = [
        pattern.format(s=s, i=i, n=4 * s + i, word=words[s]) for s in range(6) for i in range(4)
    ]
    assert len({sample.group for sample in members(listed)}) == count


def test_numbered_classes_in_the_names_still_get_a_test_split(tmp_path):
    listed = [f'{label}_{number}' for label in (1, 2, 3) for number in range(10)]
    assert on_side(sides(tmp_path, members(listed, lambda name: {0, int(name[0])})), 'val')


def test_the_frames_of_a_video_stay_on_one_side(tmp_path):
    for number in range(60):
        clip, shift = divmod(number, 6)
        frame = (
            landscape(clip)[:, 2 * shift : 2 * shift + 128] // 2
            + noise_photo((96, 128), number) // 16
        )
        save(tmp_path / f'images/{number:04}.jpg', frame)
        save(tmp_path / f'masks/{number:04}.png', np.uint8(frame[:, :, 0] > 80))
    data = read_data(tmp_path)
    parts = [data.test, data.split('tune_val', 0.1), data.split('tune_train', 0.1)]
    clips = [{int(sample.name) // 6 for sample in part} for part in parts]
    assert sum(map(len, clips)) == 10 and not data.is_split and data.problems == []
    kept = read_data(tmp_path, train_only=[parts[0][0].name, parts[1][0].name])
    assert {parts[0][-1].name, parts[1][0].name} & set(names(kept.split('tune_train', 0.1)))
    assert not {parts[0][1].name, parts[1][1].name} & set(
        names(kept.test + kept.split('tune_val', 0.1))
    )


def test_a_copy_is_recognised_in_another_size_format_and_depth(tmp_path):
    known = [fingerprint(landscape(seed)) for seed in range(300)]
    small = read_pixels(save(tmp_path / 'a.jpg', cv2.resize(landscape(7), (100, 48)), quality=60))
    others = [small, landscape(250).astype(np.uint16) * 16, landscape(300), np.zeros((9, 9))]
    assert find_copies(list(map(fingerprint, others)), known) == [7, 250, None, None]
    with pytest.raises(InputError, match='no fingerprint'):
        find_copies(known, ['edited'])


def test_parts_in_front_of_one_backdrop_are_no_copies():
    parts = [np.hstack([landscape(0)[:, :120], landscape(seed)[:, :80]]) for seed in range(1, 41)]
    groups = group_images([f'part{n}' for n in range(40)], list(map(fingerprint, parts)))
    assert len(set(groups)) > 30


def test_grouping_takes_linear_time():
    def seconds(count):
        rng = np.random.default_rng(0)
        prints = [fingerprint(rng.random((17, 17))) for _ in range(count)]
        start = time.process_time()
        group_images([f'x{number}' for number in range(count)], prints)
        return time.process_time() - start

    assert seconds(4000) < 24 * seconds(500)


@pytest.mark.parametrize(('name', 'groups'), [('carvana', 16), ('stare', 20)])
def test_real_cars_are_grouped_and_retinas_are_not(name, groups):
    data = read_data(real_data(name), test_split='hash')
    assert len({sample.group for sample in data.samples}) == groups
    assert data.test and not {s.group for s in data.test} & {s.group for s in data.train}


def test_a_folder_for_each_case_holds_out_a_fifth(tmp_path):
    for case in range(50):
        save(tmp_path / f'images/case{case}/image.png', noise_photo((40, 64), case))
        save(tmp_path / f'masks/case{case}/image.png', labels_of_scene(0))
    assert 6 <= len(read_data(tmp_path).test) <= 14


@pytest.mark.parametrize(
    ('layout', 'first', 'second'),
    [
        ('{}/images/s{{i}}.jpg', 'apprentissage', 'essai'),
        ('{}/images/s{{i}}.jpg', 'train', 'other'),
        ('images/{}/s{{i}}.jpg', 'fold1', 'fold2'),
        ('images/{}/s{{i}}.jpg', 'dev', 'holdout'),
        ('images/{}_{{i}}.jpg', 'train', 'test'),
    ],
)
def test_what_may_be_a_split_is_a_question_with_two_answers(tmp_path, layout, first, second):
    for part, scenes in ((first, range(6)), (second, (6, 7))):
        images = layout.format(part)
        write_pairs(tmp_path, images, images.replace('images', 'masks')[:-3] + 'png', scenes)
    with pytest.raises(InputError, match=f"'{second}'.*may be a split.*test_split"):
        read_data(tmp_path)
    assert [sample.name[-1] for sample in read_data(tmp_path, test_split=second).test] == ['6', '7']
    assert not read_data(tmp_path, test_split='hash').is_split
    with pytest.raises(InputError, match='test_split names emu'):
        read_data(tmp_path, test_split='emu')


@pytest.mark.parametrize('layout', ['images/{}/s{{i}}.jpg', '{}1/images/s{{i}}.jpg'])
def test_folders_of_classes_or_cases_are_no_question(tmp_path, layout):
    for part, scenes in (('benign', range(5)), ('malignant', range(5, 8))):
        images = layout.format(part)
        write_pairs(tmp_path, images, images.replace('images', 'masks')[:-3] + 'png', scenes)
    assert len(read_data(tmp_path).samples) == 8


def test_annotation_files_that_may_be_a_split_are_a_question(tmp_path):
    write_coco(tmp_path)
    for split, name in (('train', 'a'), ('val', 'b')):
        (tmp_path / f'annotations/instances_{split}.json').rename(tmp_path / f'{name}.json')
    with pytest.raises(InputError, match=r"'a\.json', 'b\.json'.*test_split"):
        read_data(tmp_path)
    assert len(read_data(tmp_path, test_split='b.json').test) == 2


@pytest.mark.parametrize(
    ('file', 'content'),
    [
        ('metadata.csv', 'image,split\ns5.jpg,train\ns6.jpg,test'),
        ('holdout.txt', 's6\ns7'),
        ('eval_images.csv', 'image\ns6.jpg'),
        ('splits_final.json', [dict(train=['s0'], val=['s6'])]),
        ('lists/test_fold0.txt', 'images/s6.jpg masks/s6.png'),
    ],
)
def test_a_split_in_a_file_of_another_form_is_a_question(tmp_path, file, content):
    write(write_pairs(tmp_path) / file, content)
    with pytest.raises(InputError, match=f'{file} may give a split.*test.txt'):
        read_data(tmp_path)
    write(tmp_path / 'test.txt', 'Image name\n# held out\ns6')
    assert names(read_data(tmp_path).test) == ['s6']


def test_a_table_of_all_images_is_no_split_and_unread_lists_are_named(tmp_path):
    write(write_pairs(tmp_path) / 'train.csv', '\n'.join(f's{i}.jpg,1' for i in range(8)))
    assert not read_data(tmp_path).is_split
    write(tmp_path / 'test.txt', 's6')
    write(tmp_path / 'splits/test.txt', 's7')
    data = read_data(tmp_path)
    assert names(data.test) == ['s6'] and 'splits/test.txt' in data.problems[0]


def test_two_lists_of_one_split_must_agree(tmp_path):
    write(write_pairs(tmp_path) / 'test.txt', 's6')
    write(tmp_path / 'test_list.txt', 's7')
    with pytest.raises(InputError, match=r'test\.txt and .*test_list\.txt both name'):
        read_data(tmp_path)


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
