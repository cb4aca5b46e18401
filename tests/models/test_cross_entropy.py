import pytest
import torch
from mmseg.models.losses import CrossEntropyLoss, accuracy

from mmpca.models.cross_entropy import MeanCrossEntropy
from mmpca.models.grid_head import _accuracy


@pytest.mark.parametrize('classes', [2, 5])
@pytest.mark.parametrize('ignored_rows', [0, 3, 8])
def test_the_loss_and_the_accuracy_are_mmsegs(classes, ignored_rows):
    logits, labels = torch.randn(2, classes, 8, 9), torch.randint(classes, (2, 8, 9))
    labels[:, :ignored_rows] = 255
    for weight in None, torch.rand(2, 8, 9):
        found, expected = (
            loss(logits, labels, weight=weight, ignore_index=255)
            for loss in (MeanCrossEntropy(), CrossEntropyLoss(avg_non_ignore=True))
        )
        torch.testing.assert_close(found, expected)
    if ignored_rows < 8:
        expected = accuracy(logits, labels, ignore_index=255)
        torch.testing.assert_close(_accuracy(logits, labels[:, None], 255), expected[0])
