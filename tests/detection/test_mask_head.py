import pytest
import torch
from detection_support import tiny_detector
from mmdet.models import FCNMaskHead
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from support import shapes, train

from mmpca.benchmarking.footprint import multiply_adds
from mmpca.detection.mask_head import PCAMaskHead
from mmpca.shape import iou


def test_true_coefficients_of_the_rois_class_land_in_its_box():
    head, [mask] = PCAMaskHead(num_classes=3), shapes(1, (128, 128))
    coefficients = torch.randn(1, 3, 16, 16, 16)
    coefficients[0, 2] = head.basis.encode(torch.tensor(mask))
    found = InstanceData(bboxes=torch.tensor([[30.0, 10, 158, 138]]), labels=torch.tensor([2]))
    meta = dict(scale_factor=(1, 1), ori_shape=(150, 200))
    [result] = head.predict_by_feat(
        [coefficients.flatten(1, 2)], [found], [meta], ConfigDict(mask_thr_binary=0.5)
    )
    pasted = result.masks[0].numpy()
    assert iou(pasted[10:138, 30:158], mask) > 0.98
    assert pasted.sum() == pasted[10:138, 30:158].sum()


def test_only_the_rois_class_is_decoded_so_it_costs_what_the_stock_head_does():
    ours, stock, label = PCAMaskHead(), FCNMaskHead(), torch.tensor([5])
    cost = multiply_adds(ours, lambda: ours.decode(ours(torch.zeros(1, 256, 16, 16)), label))
    convolutions, coefficients, one_decoding = 3 * 9 * 256 * 256, 256 * 80 * 16, 16 * 8 * 8
    assert cost == 16 * 16 * (convolutions + coefficients + one_decoding)
    stock_cost = multiply_adds(stock, lambda: stock(torch.zeros(1, 256, 14, 14)))
    assert cost / stock_cost == pytest.approx(1.02, abs=0.01)


def test_mask_rcnn_learns_with_it(scenes, tmp_path):
    config = tiny_detector('maskrcnn-pca_r50_horse', scenes, 14)
    config.work_dir = str(tmp_path)
    config.custom_hooks = [dict(type='mmseg.PCAFitHook', size=64, scale=20, perturbations=2)]
    runner = train(config)
    assert runner.model.roi_head.mask_head.basis.source == 'hook'
    assert runner.test()['IoU'] > 0.7


def test_a_batch_with_no_object_gives_zero_losses():
    head, nothing = PCAMaskHead(in_channels=4, conv_out_channels=4), torch.zeros(0).long()
    sampled = ConfigDict(
        pos_priors=torch.zeros(0, 4), pos_assigned_gt_inds=nothing, pos_gt_labels=nothing
    )
    result = head.loss_and_target(head(torch.zeros(0, 4, 16, 16)), [sampled], [ConfigDict(masks=0)])
    assert [float(loss.detach()) for loss in result['loss_mask'].values()] == [0, 0]


def test_the_stock_head_trains_on_the_stand_in_operators(scenes, tmp_path):
    config = tiny_detector('maskrcnn_r50_horse', scenes, 3)
    config.work_dir = str(tmp_path)
    losses = train(config).message_hub.get_scalar('train/loss_mask')
    assert losses.mean(8) < 0.5  # a head that has learnt nothing has 0.69
