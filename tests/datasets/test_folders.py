"""Finding, pairing and splitting files."""

import shutil
import unicodedata
import zlib

import numpy as np
import pytest
from support import noise_photo, save, shapes

from mmpca import InputError
from mmpca.datasets import FlycatcherDataset, MaskFolderDataset, VOCMaskDataset

[MASK] = shapes(1, (32, 32))


def add(root, photo, mask, folders=('images', 'masks'), pixels=MASK):
    save(
        root / folders[0] / photo, noise_photo((32, 32), zlib.crc32(photo.encode())), format='JPEG'
    )
    save(root / folders[1] / mask, pixels, format='PNG')


def stems(dataset):
    return [unicodedata.normalize('NFC', pair.photo.stem) for pair in dataset.pairs]


@pytest.fixture
def root(tmp_path):
    add(tmp_path, 'a.JPG', 'a_mask.PNG')
    add(tmp_path, 'b.1.jpeg', 'b.1.png')
    add(tmp_path, unicodedata.normalize('NFD', 'café au lait.jpg'), 'café au lait.png')
    for junk in ('.DS_Store', 'Thumbs.db', '._a.JPG', '.ipynb_checkpoints/a-checkpoint.jpg'):
        (tmp_path / 'images' / junk).parent.mkdir(exist_ok=True)
        (tmp_path / 'images' / junk).write_text('junk')
    return tmp_path


@pytest.mark.parametrize(
    'text',
    [
        'b.1\ncafé au lait\n',
        '\ufeffb.1\r\n\r\n café au lait \r\n',
        'b.1.jpeg\ncafé au lait.JPG\nb.1',
        'images\\b.1.jpeg\n"./images/cafe\u0301 au lait.jpg"',
    ],
)
def test_split_lists_as_people_save_them(root, text, monkeypatch):
    (root / 'train.txt').write_bytes(text.encode())
    monkeypatch.setenv('MMPCA_DATA', str(root))
    assert stems(MaskFolderDataset()) == ['b.1', 'café au lait']
    assert stems(MaskFolderDataset(split='test')) == ['a']


def test_the_tuning_splits_divide_the_training_split(shape_folder):
    train, fit, validation = (
        stems(MaskFolderDataset(str(shape_folder), split))
        for split in ('train', 'tune_train', 'tune_val')
    )
    assert validation == train[::4] and sorted(fit + validation) == train


def test_subfolders_named_train_and_val_are_the_split(tmp_path):
    for name in ('train/a', 'train/b', 'val/a'):
        add(tmp_path, f'{name}.jpg', f'{name}.png')
    [pair] = MaskFolderDataset(str(tmp_path), 'test').pairs
    assert pair.mask == tmp_path / 'masks/val/a.png'


def test_the_stock_mask_step_is_refused(root):
    with pytest.raises(InputError, match='LoadMask in place of LoadAnnotations'):
        MaskFolderDataset(str(root), pipeline=[dict(type='LoadAnnotations')])


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


@pytest.mark.parametrize(
    ('damage', 'message'),
    [
        (shutil.rmtree, 'does not exist.*MMPCA_DATA'),
        (lambda root: shutil.rmtree(root / 'masks'), 'no annotations for the 3 images'),
        (lambda root: (root / 'masks/b.1.png').unlink(), r'no mask .*b\.1\.jpeg'),
        (lambda root: truncate(root / 'images/a.JPG'), r'a\.JPG.*truncated'),
        (lambda root: truncate(root / 'masks/b.1.png'), r'b\.1\.png.*truncated'),
        (lambda root: add(root, 'a.png', 'a_mask.PNG'), 'same stem'),
        (lambda root: add(root, 'a.JPG', 'a.png'), 'two masks'),
        (lambda root: (root / 'train.txt').write_text('zebra'), r"train\.txt lists 'zebra'"),
        (lambda root: (root / 'train.txt').write_text('a\nb.1'), 'both list a'),
        (lambda root: (root / 'train.txt').write_text('b.1', 'utf-16'), 'save it as UTF-8'),
        (lambda root: (root / 'train.txt').write_text(''), "none for 'train'"),
    ],
)
def test_a_fault_in_either_split_gets_one_line_before_training(root, damage, message):
    (root / 'test.txt').write_text('a')
    damage(root)
    with pytest.raises(InputError, match=message) as raised:
        MaskFolderDataset(str(root))
    assert '\n' not in str(raised.value)


@pytest.mark.parametrize('masks', ['CUB_200_2011/segmentations', 'segmentations'])
def test_cub_gives_the_flycatchers_with_grey_levels_thresholded(tmp_path, monkeypatch, masks):
    names = [f'{c:03}.Bird_{c}/Bird_{c}_{i}' for c in (36, 37, 43, 44) for i in range(3)]
    grey = np.uint8(np.arange(32) // 6 * 51)[None].repeat(32, 0)
    for name in names:
        add(tmp_path, f'{name}.jpg', f'{name}.png', ('CUB_200_2011/images', masks), grey)
    lines = [f'{index} {name}.jpg' for index, name in enumerate(names, 1)]
    (tmp_path / 'CUB_200_2011/images.txt').write_text('\n'.join(lines))
    monkeypatch.setenv('MMPCA_DATA', str(tmp_path))
    train, test = (
        FlycatcherDataset(split=s, pipeline=[dict(type='LoadMask')]) for s in ('train', 'test')
    )
    assert len(train) == len(test) == 3
    assert sorted(stems(train) + stems(test)) == [
        f'Bird_{c}_{i}' for c in (37, 43) for i in range(3)
    ]
    assert np.array_equal(train[0]['gt_seg_map'], grey > 127)


def test_voc_follows_its_lists_and_skips_photos_with_no_mask(tmp_path, monkeypatch):
    root = tmp_path / 'VOCdevkit/VOC2012'
    for name in 'abc':
        add(
            root,
            f'{name}.jpg',
            f'{name}.png',
            ('JPEGImages', 'SegmentationClass'),
            np.uint8(MASK * 15),
        )
    (root / 'SegmentationClass/c.png').unlink()
    (root / 'ImageSets/Segmentation').mkdir(parents=True)
    for name, content in [('train.txt', 'a'), ('val.txt', 'b')]:
        (root / 'ImageSets/Segmentation' / name).write_text(content)
    monkeypatch.setenv('MMPCA_DATA', str(tmp_path))
    dataset = VOCMaskDataset(split='test', pipeline=[dict(type='LoadMask')])
    assert stems(dataset) == ['b']
    assert dataset.metainfo['classes'][dataset[0]['gt_seg_map'].max()] == 'person'
