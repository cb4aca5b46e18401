import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import noise_photo, save

from mmpca import InputError
from mmpca.datasets import MaskFolderDataset
from mmpca.evaluation import ShapeIoUMetric
from mmpca.shape import boundary_iou, dice, iou


def evaluate(pairs, classes=2, names=None, **options):
    metric = ShapeIoUMetric(**{'output_dir': 'out', **options})
    metric.dataset_meta = dict(classes=range(classes))
    for index, (predicted, truth) in enumerate(pairs):
        sample = dict(
            pred_sem_seg=dict(data=torch.tensor([predicted])),
            gt_sem_seg=dict(data=torch.tensor([truth])),
            img_path=names[index] if names else f'photos/{index}.jpg',
        )
        metric.process({}, [sample])
    return metric.evaluate(len(pairs))


def test_scores_are_means_over_images_and_not_pooled():
    scores = evaluate([([[1, 0, 0, 0]], [[1, 1, 1, 1]]), ([[0, 0]], [[0, 0]]), ([[1]], [[255]])])
    assert scores['IoU'] == pytest.approx((1 / 4 + 1) / 2)
    assert scores['Dice'] == pytest.approx((2 / 5 + 1) / 2)


def test_many_classes_leave_out_ignored_pixels_and_absent_classes():
    scores = evaluate([([[0, 1, 1, 2, 4]], [[0, 1, 3, 3, 255]])], classes=6)
    assert scores['IoU'] == pytest.approx((1 + 1 / 2 + 0 + 0) / 4)


def test_the_mask_counts_at_its_own_resolution_and_the_sample_has_the_photos(tmp_path):
    mask = np.zeros((80, 80), bool)
    mask[:40, :40], mask[60] = True, True  # the photo is too coarse for the line
    for name in 'ab':
        save(tmp_path / f'images/{name}.jpg', noise_photo((20, 20)))
        save(tmp_path / f'masks/{name}.png', mask)
    (tmp_path / 'test.txt').write_text('a')
    steps = [dict(type=name) for name in ('LoadImageFromFile', 'LoadMask', 'PackSegInputs')]
    dataset = MaskFolderDataset(str(tmp_path), 'test', pipeline=steps)
    sample = dataset[0]['data_samples'].to_dict()
    assert sample['gt_sem_seg']['data'].shape == (1, 20, 20)

    metric = ShapeIoUMetric(long_side=10, output_dir='out')
    metric.dataset_meta = dataset.metainfo
    metric.process({}, [sample | dict(pred_sem_seg=sample['gt_sem_seg'])])
    scores = metric.evaluate(1)
    assert scores['IoU'] == pytest.approx(1600 / 1680, abs=0.003)
    assert scores['IoU@10'] == 1


def test_outputs_keep_clashing_names_apart_and_formulas_as_text():
    names = ['in/x/a.jpg', 'in/y/a.jpg', 'in/=1+1.jpg']
    evaluate([([[1, 0]], [[1, 1]]), ([[0, 1]], [[0, 1]]), ([[0, 0]], [[0, 1]])], names=names)
    with open('out/per_image.csv', encoding='utf-8-sig') as file:
        rows = [(row['image'], float(row['IoU'])) for row in csv.DictReader(file)]
    assert rows == [('x/a.jpg', 0.5), ('y/a.jpg', 1), ("'=1+1.jpg", 0)]
    written = sorted(np.array(Image.open(path)).tolist() for path in Path('out').glob('*.png'))
    assert written == [[[0, 0]], [[0, 1]], [[1, 0]]]


def test_out_never_writes_among_the_data():
    with pytest.raises(InputError, match="data set's own files"):
        evaluate([([[1]], [[1]])], output_dir='photos')


def test_a_rerun_replaces_its_own_outputs_and_never_an_edited_one():
    for _ in range(2):
        evaluate([([[1, 0]], [[1, 1]])])
    Path('out/0.png').write_bytes(b'corrected by hand')
    with pytest.raises(InputError, match='edited since'):
        evaluate([([[1, 0]], [[1, 1]])])
    assert Path('out/0.png').read_bytes() == b'corrected by hand'


@given(seed=st.integers(0, 999), classes=st.integers(3, 6))
def test_many_classes_score_the_mean_of_their_masks_scores(seed, classes):
    rng = np.random.default_rng(seed)
    truth, predicted = (
        rng.integers(0, classes, (n, 4), np.uint8).repeat(60 // n, 0).repeat(20, 1) for n in (3, 5)
    )
    truth[10:25, 30:50] = 255
    scores, _ = ShapeIoUMetric()._score(predicted, truth, binary=False)
    counted = truth != 255
    masks = [
        ((predicted == n) & counted, truth == n)
        for n in np.union1d(predicted[counted], truth[counted])
    ]
    for name, measure in dict(IoU=iou, Dice=dice, BoundaryIoU=boundary_iou).items():
        assert scores[name] == pytest.approx(np.mean([measure(*pair) for pair in masks]))
