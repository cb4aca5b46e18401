import runpy
import sys
from pathlib import Path

import mmseg
import torch
import torch.nn.functional as F
import torchvision.ops
from mmseg.models.losses import FocalLoss
from support import CONFIGS


def test_the_focal_loss_runs_on_the_cpu_and_ignores_pixels():
    logits, labels = torch.randn(2, 3, 4, 5), torch.randint(0, 3, (2, 4, 5))
    one_hot = F.one_hot(labels).permute(0, 3, 1, 2).float()
    expected = torchvision.ops.sigmoid_focal_loss(logits, one_hot, alpha=0.5)
    labels[:, 0], expected[:, :, 0] = 255, 0
    torch.testing.assert_close(FocalLoss()(logits, labels, ignore_index=255), expected.mean())


def test_mmsegs_flop_script_counts_our_model(monkeypatch, capsys):
    script = Path(mmseg.__file__).parent / '.mim/tools/analysis_tools/get_flops.py'
    config = str(CONFIGS / 'pcaunet_r18_horse.py')
    monkeypatch.setattr(sys, 'argv', ['get_flops.py', config, '--shape', '224'])
    runpy.run_path(str(script), run_name='__main__')
    # ResNet-18 takes 1.8 G multiply-adds at this size.
    assert 'Flops: 1.8' in capsys.readouterr().out
