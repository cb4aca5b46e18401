"""Each data option, from the command line through the plan and training to `load` and `test`."""

import json
from pathlib import Path

import numpy as np
import pytest
from data_support import write_coco
from planning_support import RANDOM_WEIGHTS, discs
from support import noise_photo, save

import mmpca
from mmpca.cli import main
from mmpca.datasets.reading import OPTIONS

COLOURS = np.array([(60, 16, 152), (132, 41, 246), (110, 193, 228), (155, 155, 155)], np.uint8)
CASES = {
    'colours': (
        '--mask-values [#3C1098,"#8429F6",#6EC1E4] --ignore-index #9B9B9B --classes roof land road '
        '--photo-folder a --mask-folder b --mask-suffix _m --partly-labelled',
        ['roof', 'land', 'road'],
    ),
    'numbers': (
        '--mask-values ids --reduce-zero-label --ignore-index 3 --no-check-aspect '
        '--mask-frame upright --test-split hash',
        ['background', 'foreground'],
    ),
    'coco': ('--ann-file annotations/instances_train.json', ['background', 'cat', 'dog']),
}


def write(case, root):
    if case == 'coco':
        write_coco(root)
        return
    for index, mask in enumerate(discs(6, (40, 40), 7, labels=(1, 2, 3))):
        image = noise_photo((40, 40), index)
        if case == 'numbers':
            save(root / f'images/{index}.png', image)
            save(root / f'masks/{index}.png', mask.repeat(2, axis=1))
        else:
            save(root / f'a/{index}.png', image)
            save(root / f'b/{index}_m.png', COLOURS[mask])
            save(root / f'b/{index}_other.png', mask)
            save(root / 'a/unlabelled.png', noise_photo((40, 40), 9))


def test_the_cases_hold_every_option():
    flags = ' '.join(flags for flags, _ in CASES.values()).replace('-', '_')
    assert {name for name in OPTIONS if name not in flags} <= {'train_only'}  # it has no flag


@pytest.mark.parametrize('case', CASES)
def test_the_model_opens_and_tests_as_it_was_trained(case):
    flags, classes = CASES[case]
    write(case, Path('data'))
    main(['train', 'data', '--steps', '1', '--work-dir', 'run', *flags.split(), *RANDOM_WEIGHTS])
    model = mmpca.load('run/model.safetensors')
    assert model.classes == classes
    [logged] = Path('run').glob('*/*.json')
    expected = json.loads(logged.read_text())['IoU']
    assert mmpca.test('run/model.safetensors').scores['IoU'] == pytest.approx(expected, abs=2e-3)
