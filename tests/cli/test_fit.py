import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import real_data, save, shapes

from mmpca.cli import main
from mmpca.shape import ShapeBasis, align_shape, fit_basis, general, iou

SMALL = ['--patch-size', '16', '--num-components', '8', '--size', '64']


def rows_of(folder):
    with Path(folder, 'per_image.csv').open(encoding='utf-8-sig') as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize('grid', [False, True])
def test_fit_on_two_folders_is_fit_basis_on_their_aligned_shapes(grid):
    masks = shapes(8, (50, 70))
    for index, mask in enumerate(masks):
        # One data set is 0/1 and the other 0/255, which together would be ambiguous.
        folder, level = ('a', 1) if index < 4 else ('b/masks', 255)
        save(Path(folder, f'{index}.png'), mask * np.uint8(level))
    main(['fit', 'a', 'b', '-o', 'out/my.safetensors', *SMALL, *(['--grid'] * grid)])
    expected = fit_basis(align_shape(masks, 64, 20), 16, 8, shared=not grid)
    assert ShapeBasis.load('out/my.safetensors').components.equal(expected.components)
    for kind in ('components', 'spectrum'):
        assert np.array(Image.open(f'out/my_{kind}.png')).std() > 5

    main(['reconstruct', 'out/my.safetensors', 'b', '-o', 'r', *([] if grid else ['--size', '64'])])
    aligned = align_shape(masks[4:], 64, 20)
    assert [float(row['IoU']) for row in rows_of('r')] == pytest.approx(
        [iou(expected.reconstruct(mask), mask) for mask in aligned], abs=1e-6
    )
    with pytest.raises(SystemExit, match='exists'):
        main(['fit', 'a', '-o', 'out/my.safetensors'])


def test_a_config_gives_its_training_masks_to_fit_and_its_test_masks_to_reconstruct(
    trained, capsys
):
    main(['fit', trained.config, *SMALL])
    assert f'on {42 - len(trained.test_pairs)} shapes' in capsys.readouterr().out
    main(['reconstruct', 'basis.safetensors', trained.config, '-o', 'r'])
    assert [row['image'] for row in rows_of('r')] == [str(p.mask) for p in trained.test_pairs]


def test_each_class_is_scored_and_names_stay_text():
    labels = np.zeros((64, 64), np.uint8)
    labels[:32, :32], labels[40, 5:60:3], labels[60:] = 1, 2, 255
    save(Path('=$x_$.png'), labels)
    main(['reconstruct', str(general.GENERAL_BASIS_FILE), '=$x_$.png', '--no-align', '-o', 'r'])
    found = [(row['image'], row['class'], float(row['IoU']) > 0.9) for row in rows_of('r')]
    assert found == [("'=$x_$.png", 'class_1', True), ("'=$x_$.png", 'class_2', False)]
    assert '| all | all | 2 |' in Path('r/per_class.md').read_text()
    assert Image.open('r/worst.png').width > 100


def test_real_voc_and_coco_are_scored_by_class_name(monkeypatch):
    for config, data, name in [
        ('pcaunet_r50_voc', 'voc_sample', 'aeroplane'),
        ('frcnn_r50_coco', 'coco_tiny', 'person'),
    ]:
        monkeypatch.setenv('MMPCA_DATA', str(real_data(data)))
        few = ['--split', 'train', '--cfg-options', 'train_dataloader.dataset.indices=3']
        main(['reconstruct', str(general.GENERAL_BASIS_FILE), config, '-o', data, *few])
        classes = {row['class'] for row in rows_of(data)}
        assert name in classes and 'background' not in classes


def test_bad_sources_are_named():
    save(Path('blank/a.png'), np.zeros((8, 8), np.uint8))
    Path('none').mkdir()
    for source, message in [
        ('blank', 'All masks in blank are empty'),
        ('none', 'holds no images'),
        ('gone.png', 'Cannot read gone.png'),
        ('gone', 'neither a file nor'),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(['fit', source])
    assert not Path('basis.safetensors').exists()
