"""`test MODEL FOLDER` scores all that the model has not seen, under the model's own classes."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planning_support import discs
from support import REPOSITORY, noise_photo, save, tiny_config

import mmpca
from mmpca import InputError

CLASSES, PALETTE = (
    ['soil', 'crop', 'weed', 'stone'],
    [[9, 9, 9], [0, 99, 0], [99, 0, 0], [0, 0, 99]],
)


def write(root, numbers, labels=(1, 2, 3)):
    for number, mask in zip(numbers, discs(len(numbers), (64, 80), 9, labels=labels), strict=True):
        save(root / f'images/{number}.png', noise_photo((64, 80), number))
        save(root / f'masks/{number}.png', mask)
    return root


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    root = write(tmp_path_factory.mktemp('data'), range(8))
    (root / 'test.txt').write_text('6\n7')
    options = {
        'model.decode_head.num_classes': 4,
        'train_dataloader.dataset.metainfo': dict(classes=CLASSES, palette=PALETTE),
    }
    result = mmpca.train(tiny_config(root, tmp_path_factory.mktemp('run'), options))
    return root, result.model_file


def scored(model, folder):
    result = mmpca.test(model, folder, out='out')
    with open('out/per_image.csv') as file:
        return result, sorted(Path(row[0]).stem for row in list(csv.reader(file))[1:])


@pytest.mark.parametrize('labels', [(1, 2, 3), (1, 2), (2,)])
def test_a_folder_with_no_splits_is_scored_whole_with_the_models_classes(run, labels):
    result, names = scored(run[1], write(Path('new'), range(20, 30), labels))
    assert names == [str(number) for number in range(20, 30)]
    findings = result.evaluation.findings
    assert list(findings.classes.names) == CLASSES
    assert np.array_equal(findings.palette, PALETTE)


def test_training_images_are_left_out_under_any_name_or_format(run, capsys):
    root, model = run
    for index in range(8):
        save(Path(f'copy/images/x{index}.bmp'), Image.open(root / f'images/{index}.png'))
        save(Path(f'copy/masks/x{index}.png'), Image.open(root / f'masks/{index}.png'))
    assert scored(model, 'copy')[1] == ['x6', 'x7']
    assert '6 of the 8 images in copy are left out' in capsys.readouterr().out


def test_a_test_split_of_training_images_is_refused(run):
    shutil.copytree(run[0], 'copy')
    Path('copy/test.txt').write_text('0\n1')
    with pytest.raises(InputError, match='trained on all 2 test images'):
        mmpca.test(run[1], 'copy')


def test_a_model_of_release_0_2_is_checked_against_its_runs_data(capsys):
    released = REPOSITORY / 'tests/released/0.2.0'
    model = shutil.copy(released / 'planned.safetensors', 'model.safetensors')
    write(Path('new'), range(3), (1,))
    mmpca.test(model, 'new')
    assert 'does not record' in capsys.readouterr().out
    Path('data_folder.txt').write_text(str(write(Path('old'), range(2), (1,))))
    assert scored(model, 'new')[1] == ['2']
