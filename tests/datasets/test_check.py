"""`mmpca check`, the survey's cache, and the check that comes before training."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from data_support import (
    CLASSES,
    COLOURS,
    SCENES,
    edit_json,
    labels_of_scene,
    write,
    write_coco,
    write_cvat,
    write_pairs,
)
from mmengine.logging import MMLogger
from PIL import Image
from support import python, save, tiny_config

from mmpca import InputError
from mmpca.cli import main
from mmpca.datasets import MaskFolderDataset, reading, survey
from mmpca.datasets.preflight import fit_config_to_data, fit_config_to_model
from mmpca.datasets.reading import read_data
from mmpca.utils.config_files import read_config


def test_check_prints_the_format_splits_and_classes_and_draws_them(capsys):
    write_cvat(Path('pets'))
    main(['check', 'pets'])
    text = capsys.readouterr().out
    assert 'CVAT' in text and '6 train, 2 test' in text and '64×40' in text
    share = np.mean([labels_of_scene(index) == 1 for index in range(6)])
    assert re.search(rf'1 cat +{share:.1%} +100\.0%', text) and 'No problems' in text
    sheet = np.array(Image.open('work_dirs/check/pets.png'), int)
    assert all((np.abs(sheet - colour).max(axis=2) < 12).sum() > 500 for colour in COLOURS[1:])


def test_check_lists_every_fault_and_then_fails(capsys):
    root = write_pairs(Path('pets'))
    (root / 'masks/s0.png').unlink()
    (root / 'images/s1.jpg').unlink()
    (root / 'images/s2.jpg').write_text('junk')
    save(root / 'masks/s3.png', labels_of_scene(3).T)
    with pytest.raises(SystemExit, match='cannot be trained on'):
        main(['check', 'pets'])
    text = ' '.join(capsys.readouterr().out.split())
    for fault in ('no mask .* for \\S+s0', 'no image.*s1', 'Cannot read \\S+s2', 's3.png is 40×64'):
        assert re.search(fault, text)


def test_check_loads_neither_pytorch_nor_openmmlab():
    write_coco(Path('pets'))
    script = "import sys, mmpca.cli; mmpca.cli.main(['check', 'pets']); print(*sys.modules)"
    assert not {'torch', 'mmseg', 'mmdet'} & set(python('-c', script).split())


def test_a_second_process_decodes_only_the_files_that_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(survey.platformdirs, 'user_cache_path', lambda name: tmp_path / 'cache')
    monkeypatch.setattr(survey, 'SLOW_SECONDS', 0)
    root, decoded, summarise = write_pairs(tmp_path / 'pets'), [], reading.summarise_image
    monkeypatch.setattr(
        reading, 'summarise_image', lambda path: decoded.append(path) or summarise(path)
    )
    before = read_data(root)
    save(root / 'images/s5.jpg', np.zeros((80, 128, 3), np.uint8))
    save(root / 'masks/s4.png', labels_of_scene(4) // 2)
    survey._load.cache_clear()
    after = read_data(root)
    assert decoded[8:] == [str(root / 'images/s5.jpg')]
    assert after.samples[5].size == (80, 128) and after.samples[4].class_pixels[2] == 0
    assert after.samples[:4] == before.samples[:4]

    [file] = (tmp_path / 'cache/surveys').glob('*.json')
    file.write_text('{"cut short')
    survey._load.cache_clear()
    assert read_data(root).samples == after.samples


def test_a_replaced_file_of_equal_size_and_time_is_read_again(tmp_path):
    write_pairs(tmp_path, mask='masks/s{i}.bmp')
    mask, before = tmp_path / 'masks/s0.bmp', read_data(tmp_path).samples[0].class_pixels
    status = mask.stat()
    save(mask, labels_of_scene(5))
    os.utime(mask, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert mask.stat().st_size == status.st_size
    assert read_data(tmp_path).samples[0].class_pixels != before


def test_an_option_is_given_once(tmp_path):
    write_pairs(tmp_path / 'pets', 'a/s{i}.jpg', 'b/s{i}.png')
    given = {
        'train_dataloader.dataset': dict(data_root='pets', photo_folder='a', mask_folder='b'),
        'test_dataloader.dataset.mask_values': 'nonzero',
        'test_dataloader.dataset.data_root': 'pets',
    }
    config = read_config('pcaunet_r50_custom', given)
    fit_config_to_data(config)
    assert config.test_dataloader.dataset.mask_folder == 'b'
    assert config.train_dataloader.dataset.mask_values == 'nonzero'


def test_a_missing_folder_stops_before_anything_is_built():
    with pytest.raises(InputError, match='folder data does not exist'):
        fit_config_to_data(read_config('pcaunet_r50_custom'))


@pytest.mark.parametrize(
    ('name', 'head', 'count'),
    [('pcaunet_r50_custom', 'decode_head', 3), ('frcnn_r50_custom', 'roi_head.bbox_head', 2)],
)
def test_the_head_takes_the_datas_classes_unless_the_user_chose(name, head, count):
    write_coco(Path('data'))
    key = f'model.{head}.num_classes'
    for overridden, expected in (([], count), ([key], 7)):
        config = node = read_config(name, {key: 7})
        fit_config_to_data(config, overridden)
        for part in key.split('.'):
            node = node[part]
        assert node == expected


def test_splits_in_two_coco_files_are_compared(capsys):
    write_coco(Path('data'))
    shutil.copy('data/train/s0.jpg', 'data/val/s6.jpg')
    edit_json(
        Path('data/annotations/instances_val.json'), lambda c: c['categories'][0].update(name='emu')
    )
    config = read_config('frcnn_r50_coco')
    for loader, split in ((config.train_dataloader, 'train'), (config.test_dataloader, 'val')):
        loader.dataset.update(ann_file=f'annotations/instances_{split}.json', photo_folder=split)
    MMLogger.get_instance('two_files')
    fit_config_to_data(config)
    log = capsys.readouterr().out
    assert 'data/train/s0.jpg = data/val/s6.jpg' in log and 'cannot be learnt: emu' in log
    assert config.test_dataloader.dataset.classes == ['cat', 'dog']


def followed(root, meta):
    config = tiny_config(root, 'run')
    fit_config_to_model(config, meta)
    return MaskFolderDataset(
        **{k: v for k, v in config.test_dataloader.dataset.items() if k != 'type'}
    )


@pytest.mark.parametrize('write_format', [write_coco, write_cvat])
def test_test_data_takes_the_models_order_of_classes(tmp_path, write_format):
    write_format(tmp_path)
    dataset = followed(tmp_path, dict(classes=['background', 'emu', 'dog', 'cat']))
    assert np.array_equal(dataset.samples[0].labels(), np.array([0, 3, 2])[labels_of_scene(6)])
    with pytest.raises(InputError, match='classes dog, which the model lacks'):
        followed(tmp_path, dict(classes=CLASSES[:2]))


def test_test_masks_that_lack_a_colour_keep_the_models_numbers(tmp_path):
    for name, colours in (('all', COLOURS), ('cats', COLOURS[[0, 1, 0]])):
        write(write_pairs(tmp_path / name) / 'test.txt', 's6')
        for index in SCENES:
            save(tmp_path / name / f'masks/s{index}.png', colours[labels_of_scene(index)])
    meta = MaskFolderDataset('all').metainfo
    labels = followed('cats', meta).samples[0].labels()
    assert {meta['classes'][label] for label in labels[labels_of_scene(6) == 1]} == {'#FA3253'}
