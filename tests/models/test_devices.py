"""What a GPU needs, as far as a CPU can show it."""

import torch
import torch.nn.functional as F
from mmseg.models.losses import CrossEntropyLoss
from torch.overrides import TorchFunctionMode

from mmpca.benchmarking.timing import time_in_turn
from mmpca.models.cross_entropy import MeanCrossEntropy
from mmpca.models.patch_grid import to_patch_grid
from mmpca.utils.precision import full_precision


class Calls(TorchFunctionMode):
    def __enter__(self):
        self.seen = []
        return super().__enter__()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append((func, args))
        return func(*args, **kwargs or {})


def test_our_cross_entropy_is_mmsegs():
    logits, labels, weight = (
        torch.randn(2, 3, 4, 5),
        torch.randint(4, (2, 4, 5)),
        torch.rand(2, 4, 5),
    )
    ours, stock = (
        loss(logits, labels, weight=weight, ignore_index=3)
        for loss in (MeanCrossEntropy(), CrossEntropyLoss(avg_non_ignore=True))
    )
    torch.testing.assert_close(ours, stock)


def test_replicate_padding_never_sees_bfloat16():
    with Calls() as calls:
        padded = to_patch_grid(torch.ones(1, 1, 2, 2, dtype=torch.bfloat16), 14, 8, (5, 5))
    assert {args[0].dtype for func, args in calls.seen if func is F.pad} == {torch.float32}
    assert padded.dtype == torch.bfloat16


def test_older_pytorch_is_not_asked_for_autocast_on_mps(monkeypatch):
    monkeypatch.delattr(torch.amp, 'is_autocast_available')
    assert not isinstance(full_precision(torch.device('mps')), torch.autocast)
    with torch.autocast('cpu'), full_precision(torch.device('cpu')):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_timing_waits_for_the_device_that_it_is_given(monkeypatch):
    waited = []
    monkeypatch.setattr(torch.cuda, 'synchronize', waited.append)
    monkeypatch.setattr(torch.mps, 'synchronize', lambda: waited.append('mps'))
    for device in ('cuda:1', 'mps', 'cpu'):
        time_in_turn({'task': list}, 1, 1, device)
    assert set(waited) == {torch.device('cuda:1'), 'mps'}
