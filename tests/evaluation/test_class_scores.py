import uuid

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score, precision_recall_fscore_support

from mmpca.evaluation import ShapeIoUMetric
from mmpca.evaluation.worst_images import COUNT, ERROR_COLOURS, panels


def evaluate(predictions, truths, classes):
    metric = ShapeIoUMetric(output_dir=f'out_{uuid.uuid4()}')
    metric.dataset_meta = dict(classes=classes)
    for index, pair in enumerate(zip(predictions, truths, strict=True)):
        predicted, truth = (dict(data=torch.tensor(labels[None])) for labels in pair)
        sample = dict(pred_sem_seg=predicted, gt_sem_seg=truth, img_path=f'images/{index}.png')
        metric.process(dict(inputs=[torch.zeros(3, *pair[0].shape)]), [sample])
    return metric.evaluate(len(truths)), metric.findings


@given(st.integers(0, 999))
def test_class_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    predicted, truth = rng.integers(0, 4, (3, 9, 11)), rng.choice([0, 1, 2, 3, 255], (3, 9, 11))
    scores, findings = evaluate(predicted, truth, list('abcd'))
    pair = truth[truth != 255], predicted[truth != 255]
    precision, recall, dice, _ = precision_recall_fscore_support(*pair)
    iou = jaccard_score(*pair, average=None)
    np.testing.assert_allclose(findings.classes.measures.T, [iou, dice, precision, recall])
    assert scores['mIoU'] == pytest.approx(iou.mean())


def test_a_model_that_predicts_only_background_is_called_out():
    truth = np.array([[[0, 0, 1, 2]]])
    _, findings = evaluate(0 * truth, truth, ['background', 'cat', 'dog', 'absent'])
    assert str(findings.classes).endswith('never predicts: cat, dog.')
    assert findings.classes.rows()[-1] == ['absent', '0.00%', '-', '-', '-', '-']


def test_the_worst_images_are_kept_with_their_errors_coloured():
    shifts = np.random.default_rng(0).permutation(20) + 1
    truth = np.zeros((32, 96), int)
    truth[:, 20:60] = 1
    _, findings = evaluate([np.roll(truth, n, 1) for n in shifts], [truth] * 20, ['no', 'yes'])
    expected = [f'images/{index}.png' for index in np.argsort(-shifts)[:COUNT]]
    assert [each.path for each in findings.worst] == expected
    picture = panels(findings.worst[0], np.zeros((256, 3), np.uint8), 255)['Errors']
    row = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)[16, :, ::-1]
    colours = [ERROR_COLOURS['missed'], (0, 0, 0), ERROR_COLOURS['extra']]
    np.testing.assert_allclose(row[[30, 50, 70]], colours, atol=12)
