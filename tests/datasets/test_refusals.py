"""A refusal of a folder's layout names the true cause, and following its advice gives the data."""

import re
import shutil

import numpy as np
import pytest
from data_support import (
    SCENES,
    assert_scenes,
    labels_of_scene,
    photo_of_scene,
    split_of,
    write,
    write_coco,
    write_pairs,
)
from support import noise_photo, save

from mmpca import InputError
from mmpca.datasets.reading import read_data


def refusal(root, **options):
    with pytest.raises(InputError) as raised:
        read_data(root, **options)
    return str(raised.value)


def add_noise(root, pattern, scenes=SCENES):
    for i in scenes:
        save(root / pattern.format(i=i, split=split_of(i, 'test')), noise_photo((40, 64), i + 9))


@pytest.mark.parametrize(
    ('image', 'mask', 'folders'),
    [
        ('top/s{i}.png', 's{i}.png', ['top', '.']),
        ('sar_images/s{i}__{i}_512.png', 'zones/s{i}_zones__{i}_512.png', ['sar_images', 'zones']),
        ('{split}/A/x_sar_{i}_0.png', '{split}/B/x_roofs_{i}_0.png', ['A', 'B']),
    ],
)
def test_folders_with_no_usual_name_are_named(tmp_path, image, mask, folders):
    write_pairs(tmp_path, image, mask)
    message = refusal(tmp_path)
    assert 'photo_folder and mask_folder' in message and all(repr(f) in message for f in folders)
    data = read_data(tmp_path, photo_folder=folders[0], mask_folder=folders[1])
    found = sorted(sample.labels().tobytes() for sample in data.samples)
    assert found == sorted(labels_of_scene(i).tobytes() for i in SCENES)


@pytest.mark.parametrize(
    ('image', 'mask', 'other', 'option'),
    [
        (
            '{split}/images/s{i}.jpg',
            '{split}/v1.2/labels/s{i}.png',
            '{split}/v2/labels/s{i}.png',
            'mask_folder',
        ),
        ('{split}/s{i}.jpg', '{split}_gt/s{i}.png', '{split}_labels/s{i}.png', 'mask_folder'),
        (
            'images/{split}/s{i}.jpg',
            'masks/a/{split}/s{i}.png',
            'masks/b/{split}/s{i}.png',
            'mask_folder',
        ),
        (
            '{split}/aerial/s{i}.jpg',
            '{split}/masks/s{i}.png',
            '{split}/dem/s{i}.png',
            'photo_folder',
        ),
    ],
)
def test_two_candidate_folders_are_named_so_that_the_answer_holds_for_all_splits(
    tmp_path, image, mask, other, option
):
    add_noise(write_pairs(tmp_path, image, mask), other)
    answer = re.search(f"set {option} to one of '(.+?)'", refusal(tmp_path))[1]
    assert_scenes(read_data(tmp_path, **{option: answer}))


@pytest.mark.parametrize(
    ('image', 'mask', 'other'),
    [
        ('s{i}_rgb.jpg', 's{i}_seg.png', 's{i}_dem.png'),
        ('rgb_{i}.jpg', 'seg_{i}.png', 'dem_{i}.png'),
        ('images/s{i}.jpg', 'masks/s{i}.png', 'images/s{i}_depth.png'),
        ('c{i}/image.jpg', 'c{i}/mask.png', 'c{i}/depth.png'),
    ],
)
def test_of_two_rasters_the_one_named_as_an_image_is_read(tmp_path, image, mask, other):
    write_pairs(tmp_path, '{split}/' + image, '{split}/' + mask)
    add_noise(tmp_path, '{split}/' + other)
    assert_scenes(data := read_data(tmp_path))
    assert data.problems[0].startswith('8 other images')


@pytest.mark.parametrize(
    ('first', 'second', 'mask'),
    [('s{i}_t1', 's{i}_t2', 's{i}_seg'), ('img/s{i}_0000', 'img/s{i}_0001', 'labels/s{i}')],
)
def test_a_mask_that_fits_two_images_is_a_question(tmp_path, first, second, mask):
    write_pairs(tmp_path, f'{{split}}/{second}.jpg', f'{{split}}/{mask}.png')
    add_noise(tmp_path, f'{{split}}/{first}.png')
    assert 'fits two images' in refusal(tmp_path, partly_labelled=True)
    for path in list(tmp_path.rglob('*.png')):
        if path.stem.endswith(first[-3:]):
            path.rename(tmp_path.parent / path.name)
    assert_scenes(read_data(tmp_path))


@pytest.mark.parametrize('stems', [('cat_{i}', 'cat_{i}', 'dog_{i}'), ('im{i}', 'gt{i}', 'im9{i}')])
def test_unlabelled_images_with_like_names_are_no_rivals(tmp_path, stems):
    write_pairs(tmp_path, f'images/{stems[0]}.jpg', f'masks/{stems[1]}.png')
    add_noise(tmp_path, f'images/{stems[2]}.jpg')
    assert 'partly_labelled' in refusal(tmp_path)
    assert len(read_data(tmp_path, partly_labelled=True).unlabelled) == 8


def test_a_second_mask_of_an_image_is_not_dropped(tmp_path):
    write_pairs(tmp_path, 's{i}.png', 's{i}_mask.png')
    save(tmp_path / 's3_mask_1.png', labels_of_scene(0))
    assert 's3_mask_1.png are masks of one image' in refusal(tmp_path, partly_labelled=True)


@pytest.mark.parametrize('name', ['s3 (new).png', 's3.npy'])
def test_a_mask_under_another_name_or_format_is_pointed_out(tmp_path, name):
    (write_pairs(tmp_path) / 'masks/s3.png').rename(tmp_path / 'masks' / name)
    assert f'masks/{name} is one' in refusal(tmp_path)


def test_caches_and_previews_of_other_tools_lack_no_mask(tmp_path):
    write_pairs(tmp_path, '{split}/s{i}.png', '{split}/s{i}_masks.png')
    for pattern in ('s{i}_flows.tif', 's{i}_cp_output.png', '@eaDir/s{i}.png/THUMB_M.jpg'):
        add_noise(tmp_path, '{split}/' + pattern)
    for name in ('s0.npy', 's1_seg.npy', 'labels.cache'):
        write(tmp_path / 'train' / name, 'cache')
    write(tmp_path / 'train/s2.png.aux.xml', '<PAMDataset><Metadata/></PAMDataset>')
    assert_scenes(data := read_data(tmp_path))
    assert data.problems == []
    add_noise(tmp_path, '{split}/thumbnails/s{i}.jpg')
    save(tmp_path / 'train/Folder.jpg', photo_of_scene(0))
    assert_scenes(data := read_data(tmp_path))
    assert '9 images seem to be' in data.problems[0] and not data.unlabelled


@pytest.mark.parametrize('in_folders', [False, True])
def test_cellposes_pictures_are_no_masks(tmp_path, in_folders):
    masks, outlines = ('masks/', 'outlines/') if in_folders else ('', '')
    write_pairs(tmp_path, '{split}/s{i}.png', '{split}/' + masks + 's{i}_cp_masks.png')
    for name in (outlines + 's{i}_outlines', 's{i}_cp_output', 's{i}_flows', 's{i}_dP'):
        add_noise(tmp_path, '{split}/' + name + '_cp_masks.png')
    assert_scenes(data := read_data(tmp_path))
    assert data.problems == []


def test_cellposes_own_labels_are_named(tmp_path):
    add_noise(tmp_path, 's{i}.png')
    write(tmp_path / 's0_seg.npy', 'a pickle, which is never loaded')
    assert 'format of s0_seg.npy is not read' in refusal(tmp_path)


def test_coco_images_in_two_folders_are_a_question(tmp_path):
    write_coco(tmp_path)
    for split in ('train', 'val'):
        for folder in ('day', 'night'):
            shutil.copytree(tmp_path / split, tmp_path / folder / split)
        shutil.rmtree(tmp_path / split)
    assert 'both day/train and night/train: set photo_folder' in refusal(tmp_path)
    assert_scenes(read_data(tmp_path, photo_folder='day'))


def test_files_in_formats_that_are_not_read_are_named(tmp_path):
    add_noise(tmp_path, 'images/s{i}.png')
    write(tmp_path / 'via_project.json', dict(_via_img_metadata={}))
    assert 'format of via_project.json is not read' in refusal(tmp_path)
    np.save(tmp_path / 'masks.npy', labels_of_scene(0))
    assert 'masks.npy is not read' in refusal(tmp_path)
