import pytest
import torch
from support import sample_with

from mmpca.models import IoULoss, PCADecodeHead
from mmpca.models.sampled_logits import sampled_logits, sampling_stride


def random_head(classes):
    head = PCADecodeHead(8, classes, patch_size=8, num_components=16)
    for parameter in head.conv_seg.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return head


@pytest.mark.parametrize('stride', [2, 4])
def test_the_sample_has_the_dense_logits_of_its_pixels_and_moves_over_all(stride):
    torch.manual_seed(0)
    head, features = random_head(9), torch.randn(1, 8, 3, 4)
    places, seen = torch.arange(21 * 30).view(1, 1, 21, 30), set()
    dense = head([features], (21, 30)).flatten(2)
    for _ in range(100):
        logits, taken = sampled_logits(
            features, places, head.conv_seg, head.basis, head.alpha, stride
        )
        torch.testing.assert_close(logits.flatten(2), dense[..., taken.flatten()])
        seen.update(taken.flatten().tolist())
    assert len(seen) == places.numel()


def test_only_many_classes_in_large_batches_with_pixelwise_losses_are_sampled():
    strides = [sampling_stride(count, 2**20, 8, [IoULoss()]) for count in (2, 6, 19, 150)]
    assert strides == [1, 1, 2, 4]
    assert sampling_stride(19, 2**10, 8, [IoULoss()]) == 1
    assert sampling_stride(19, 2**20, 8, [torch.nn.MSELoss()]) == 1


def test_the_head_keeps_a_fraction_of_the_logits_for_nearly_the_same_loss():
    head, features, sizes = random_head(19), torch.randn(2, 8, 32, 32), []
    labels = torch.randint(19, (2, 8, 8)).repeat_interleave(32, 1).repeat_interleave(32, 2)
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel()) or t, lambda t: t
    ):
        loss = head.loss([features], list(map(sample_with, labels)))['loss_iou']
    assert max(sizes) == 19 * labels.numel() / 4
    assert loss.item() == pytest.approx(IoULoss()(head([features]), labels).item(), abs=0.005)
