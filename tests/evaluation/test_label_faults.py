"""Finding bad annotations: the ranking, and `mmpca check --model`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planning_support import discs
from support import REPOSITORY

import mmpca
from mmpca.cli import main
from mmpca.evaluation.label_faults import examine, rank_suspects

CLASSES = ['background', 'cat', 'dog']


@pytest.mark.parametrize('size', [(96, 128), (600, 500)])
def test_each_kind_of_fault_ranks_first_and_is_named(size):
    radius = size[0] // 8
    masks = list(discs(16, size, radius, labels=(1, 2)))
    # The model is a pixel off everywhere.
    predictions = [np.roll(mask, 1, index % 2) for index, mask in enumerate(masks)]
    masks[3] = np.where(masks[3] == 2, 0, masks[3])
    masks[6] = np.array([0, 2, 1], np.uint8)[masks[6]]
    masks[8] = np.roll(predictions[8], (-12, 18), (0, 1))
    masks[9][: size[0] // 2] = 255
    sure = np.full(size, 0.9, np.float32)
    evidence = [examine(*pair, sure, 3) for pair in zip(masks, predictions, strict=True)]
    ranked = rank_suspects(evidence, CLASSES)
    assert {each.image: each[2:] for each in ranked[:3]} == {
        3: ('missing object', 'The model sees dog where the mask has background.'),
        6: ('swapped class', 'cat and dog seem to have changed places.'),
        8: ('shift', 'The mask seems to have moved 18 pixels to the right and 12 pixels up.'),
    }
    assert not any(each.fault for each in ranked[3:])


@pytest.mark.parametrize('label', [0, 1, 255])
def test_a_single_pixel_is_not_suspect(label):
    truth, predicted = np.full((1, 1), label, np.uint8), np.zeros((1, 1), np.uint8)
    evidence = examine(truth, predicted, np.ones((1, 1), np.float32), 3)
    assert rank_suspects([evidence], CLASSES) == [(0, 0, '', '')]


def test_the_command_lists_every_training_image_with_the_spoilt_ones_first(trained, shape_folder):
    model = str(Path(trained.config).with_name('model.safetensors'))
    train = mmpca.read_data(shutil.copytree(shape_folder, 'data')).train
    faults = {
        'missing object': np.zeros_like,
        'swapped class': np.invert,
        'shift': lambda mask: np.roll(mask, 12, 1),
    }
    for sample, spoil in zip(train, faults.values(), strict=False):
        Image.fromarray(spoil(sample.labels() * 255)).save(sample.annotation_file)
    command = ['check', 'data', '--model', model, '--suspects', 'suspects.csv']
    main(command)
    header, *rows = csv.reader(Path('suspects.csv').read_text('utf-8-sig').splitlines())
    assert header[0] == 'image' and len(rows) == len(train)
    expected = {str(s.path.absolute()): fault for s, fault in zip(train, faults, strict=False)}
    assert {row[0]: row[3] for row in rows[:3]} == expected
    page = Path('work_dirs/check/data_suspects.html').read_text('utf-8')
    assert f'<h3>{train[2].path.name}: shift</h3>' in page
    with pytest.raises(SystemExit, match='is no new'):
        main(command)
    with pytest.raises(SystemExit, match='add --model'):
        main(['check', 'data', '--suspects', 'other.csv'])


def test_a_model_of_other_classes_is_refused():
    released = REPOSITORY / 'tests/released/0.2.0'
    with pytest.raises(SystemExit, match='finds background, disc, square, but'):
        main(['check', str(released / 'data'), '--model', str(released / 'instance.safetensors')])
