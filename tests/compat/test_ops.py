import sys

import mmcv.ops
import pytest
import torch
from mmseg.models.losses import focal_loss

from mmpca.compat import ops

pytestmark = pytest.mark.skipif(
    not isinstance(sys.modules[ops.EXTENSION], ops.MissingOperators), reason='mmcv is compiled'
)


def test_a_missing_operator_names_itself_when_called():
    with pytest.raises(NotImplementedError, match='bbox_overlaps needs compiled mmcv'):
        mmcv.ops.bbox_overlaps(torch.rand(2, 4), torch.rand(2, 4))


def test_real_operators_are_left_in_place(monkeypatch, tmp_path):
    (tmp_path / '_ext.py').touch()
    monkeypatch.setattr(mmcv, '__path__', [*mmcv.__path__, str(tmp_path)])
    monkeypatch.delitem(sys.modules, ops.EXTENSION)
    ops.install()
    assert ops.EXTENSION not in sys.modules


def test_the_focal_loss_for_cuda_equals_mmsegs_for_the_cpu():
    logits, target = torch.randn(20, 4), torch.randint(0, 4, (20,))
    one_hot = torch.nn.functional.one_hot(target, 4)
    torch.testing.assert_close(
        focal_loss.sigmoid_focal_loss(logits, target, one_hot, alpha=0.3),
        focal_loss.py_sigmoid_focal_loss(logits, one_hot, alpha=0.3),
    )


def test_nms_follows_mmcvs_offset():
    boxes, scores = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2]]), torch.tensor([0.5, 0.9])
    # The IoU is 1/3 between the corners, and 1/2 in whole pixels.
    assert mmcv.ops.nms(boxes, scores, 0.4)[1].tolist() == [1, 0]
    assert mmcv.ops.nms(boxes, scores, 0.4, offset=1)[1].tolist() == [1]


def test_roi_align_samples_bin_centres_and_has_the_right_gradient():
    ramp = (torch.arange(8) + 0.5).expand(2, 1, 8, 8).clone().requires_grad_()
    rois = torch.tensor([[1.0, 4, 4, 12, 10]])
    pooled = mmcv.ops.RoIAlign((1, 2), spatial_scale=0.5)(ramp, rois)
    torch.testing.assert_close(pooled.flatten(), torch.tensor([3.0, 5.0]))
    pooled.sum().backward()
    other = torch.rand(2, 1, 8, 8)  # it is linear, so the gradient gives its value anywhere
    torch.testing.assert_close(
        (ramp.grad * other).sum(), mmcv.ops.roi_align(other, rois, (1, 2), 0.5).sum()
    )
    with pytest.raises(NotImplementedError, match="pool_mode='max' needs compiled mmcv"):
        mmcv.ops.RoIAlign(2, pool_mode='max')(ramp, rois)
