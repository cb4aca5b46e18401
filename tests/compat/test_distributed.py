import copy
import json
import os
import socket
import sys
from pathlib import Path

import pytest
import torch
from support import REPOSITORY, make_runner, run

PROBE = """
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

@HOOKS.register_module()
class Probe(Hook):
    def after_train(self, runner):
        torch.save(runner.model.module.decode_head.state_dict(), f'head{runner.rank}.pt')
"""


def launch(script, *arguments):
    with socket.socket() as free:
        free.bind(('127.0.0.1', 0))
        port = free.getsockname()[1]
    environment = dict(PORT=str(port), PYTHON=sys.executable, CUDA_VISIBLE_DEVICES='')
    run(
        'bash', REPOSITORY / 'tools' / script, *arguments, env=os.environ | environment, timeout=600
    )


def test_two_processes_share_one_basis_and_score_as_one_does(config, trained):
    Path('probe.py').write_text(PROBE)
    distributed = copy.deepcopy(config)
    distributed.merge_from_dict(
        {
            'custom_imports.imports': ['mmpca', 'probe'],
            'default_hooks.probe': dict(type='Probe'),
            'model.backbone.norm_cfg': dict(type='SyncBN'),
            # An odd number, which the sampler pads with a repeat.
            'test_dataloader.dataset.indices': 3,
        }
    )
    distributed.dump('two.py')
    # The head reads the last of three maps, so two of the neck's layers have no part in the loss.
    distributed.model.neck = dict(type='FPN', in_channels=[8, 16, 32], out_channels=32, num_outs=3)
    distributed.custom_hooks = [*distributed.get('custom_hooks', []), dict(type='ClosedFormHook')]
    distributed.dump('with_neck.py')
    launch('dist_train.sh', 'with_neck.py', 2)
    first, second = torch.load('head0.pt'), torch.load('head1.pt')
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    [log] = Path(config.work_dir).glob('*/*[0-9].log')
    count = len(make_runner(config).train_dataloader.dataset)
    assert f's, on {count} images' in log.read_text('utf-8')  # the sums of both processes
    torch.testing.assert_close(first['basis.components'], trained.head.basis.components.cpu())

    launch('dist_test.sh', 'two.py', trained.checkpoint, 2, '--work-dir', 'two', '--out', 'out')
    [report] = Path('two').glob('*/*.json')
    config.load_from, config.test_dataloader.dataset.indices = trained.checkpoint, 3
    alone, together = make_runner(config).test(), json.loads(report.read_text())
    assert {name: together[name] for name in alone} == pytest.approx(alone, abs=1e-3)
    assert len(list(Path('out').glob('*.png'))) == 3
