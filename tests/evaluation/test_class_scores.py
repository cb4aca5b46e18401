import uuid

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score, precision_recall_fscore_support

from mmpca.evaluation import ShapeIoUMetric


def evaluate(predictions, truths, classes):
    metric = ShapeIoUMetric(output_dir=f'out_{uuid.uuid4()}')
    metric.dataset_meta = dict(classes=classes)
    for index, pair in enumerate(zip(predictions, truths, strict=True)):
        predicted, truth = (dict(data=torch.tensor(labels[None])) for labels in pair)
        sample = dict(pred_sem_seg=predicted, gt_sem_seg=truth, img_path=f'images/{index}.png')
        metric.process({}, [sample])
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
