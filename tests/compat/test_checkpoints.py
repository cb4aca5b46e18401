import argparse
import functools
import http.server
import threading
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer
from mmengine.optim import OneCycleLR
from mmengine.optim.scheduler import OneCycleParamScheduler
from mmengine.runner import CheckpointLoader
from support import serve, train

from mmpca import InputError
from mmpca.compat import checkpoints

load = CheckpointLoader.load_checkpoint


@pytest.fixture(params=['installed PyTorch', 'older PyTorch'])
def either_loader(request, monkeypatch):
    if request.param == 'older PyTorch':
        monkeypatch.setattr(checkpoints, 'HAS_SAFE_GLOBALS', False)


class Call:
    """Pickles as a call."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize(
    'content',
    [
        Call(open, 'ran', 'w'),
        Call(getattr, HistoryBuffer, '__init__'),
        Call(getattr, np.ndarray, 'max'),
        Call(getattr, OneCycleParamScheduler, 'step'),
        argparse.Namespace(hidden=Call(open, 'ran', 'w')),
        ConfigDict(hidden=Call(open, 'ran', 'w')),
        Call(bytes, 10**12),
    ],
)
@pytest.mark.usefixtures('either_loader')
def test_objects_that_could_run_code_are_refused(content, monkeypatch):
    monkeypatch.setenv('TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD', '1')
    torch.save({'state_dict': {}, 'meta': {'note': content}}, 'bad.pth')
    with pytest.raises(InputError, match=r'bad\.pth.*could run code'):
        load('bad.pth')
    assert not Path('ran').exists()


@pytest.mark.usefixtures('either_loader')
def test_downloads_are_restricted_too(tmp_path, monkeypatch, trained):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'cache'))
    torch.save({'note': Call(open, 'ran', 'w')}, 'bad.pth')
    Path('good.pth').write_bytes(Path(trained.checkpoint).read_bytes())
    with serve(tmp_path) as (url, _):
        assert load(f'{url}/good.pth')['meta']['epoch'] == 30
        with pytest.raises(InputError, match=r'bad\.pth.*could run code'):
            load(f'{url}/bad.pth')
    assert not Path('ran').exists()


@pytest.mark.usefixtures('either_loader')
def test_torchscript_is_refused():
    torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save('script.pth')
    with pytest.raises(InputError, match=r'script\.pth.*no checkpoint'):
        load('script.pth')


def test_resuming_runs_no_config_text(config):
    train(config)
    checkpoint = torch.load('run/epoch_1.pth')
    checkpoint['meta']['config'] = checkpoint['meta']['cfg'] = "open('ran', 'w').close()"
    torch.save(checkpoint, 'run/epoch_1.pth')
    config.resume, config.train_cfg.max_epochs = True, 2
    assert train(config).epoch == 2
    assert not Path('ran').exists()
    loaded = load('run/epoch_1.pth')
    assert 'cfg' not in loaded['meta'] and 'cfg' not in loaded['message_hub']['runtime_info']


@pytest.mark.parametrize('length', [0, 2, 5000, None])
def test_damaged_and_missing_files_are_named(trained, length):
    if length is not None:
        Path('broken.pth').write_bytes(Path(trained.checkpoint).read_bytes()[:length])
    with pytest.raises(InputError, match=r'broken\.pth'):
        load('broken.pth')


@pytest.mark.parametrize('checkpoint', ['hf://someone/resnet', 'model.safetensors'])
def test_backbone_weights_come_from_the_hub_or_a_copy_of_its_file(
    config, trained, monkeypatch, checkpoint
):
    weights = {
        name.removeprefix('backbone.'): tensor.contiguous()
        for name, tensor in torch.load(trained.checkpoint)['state_dict'].items()
    }
    safetensors.torch.save_file(weights, 'model.safetensors')
    files = {('someone/resnet', 'model.safetensors'): 'model.safetensors'}
    monkeypatch.setattr(huggingface_hub, 'hf_hub_download', lambda *key: files[key])
    config.model.backbone.update(
        frozen_stages=0, init_cfg=dict(type='Pretrained', checkpoint=checkpoint)
    )
    assert torch.equal(train(config).model.backbone.conv1.weight.cpu(), weights['conv1.weight'])


def test_an_unreachable_hub_gets_one_message(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, 'HF_HUB_OFFLINE', True)
    with pytest.raises(InputError, match=r'someone/resnet from huggingface\.co'):
        load('hf://someone/resnet')


class OldConfigDict:
    """Pickles item by item, as `ConfigDict` did in older releases."""

    def __reduce__(self):
        return ConfigDict, (), None, None, iter({'lr': 0.1}.items())


@pytest.mark.usefixtures('either_loader')
def test_what_ordinary_checkpoints_hold_is_loaded():
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=0.1)
    schedule = OneCycleLR(optimizer, eta_max=1.0, total_steps=5).state_dict()
    plain = dict(
        config=ConfigDict(model=dict(depth=18)),
        arguments=argparse.Namespace(lr=0.1, out=Path('runs/a')),
        kinds=(torch.float16, torch.device('cpu'), {1, 2}, 1j),
    )
    others = dict(
        schedule=schedule, empty=np.zeros((0, 4)), log=HistoryBuffer(), old=OldConfigDict()
    )
    torch.save(plain | others, 'a.pth')
    loaded = load('a.pth')
    assert {name: loaded[name] for name in plain} == plain and loaded['config'].model.depth == 18
    assert loaded['schedule'] == schedule and loaded['old'] == {'lr': 0.1}
    assert loaded['empty'].shape == (0, 4) and len(loaded['log'].data[0]) == 0


class Dropping(http.server.BaseHTTPRequestHandler):
    """Promises a file as the hub does, and hangs up after its first bytes."""

    def do_HEAD(self):
        self.send_response(200)
        for header in ('Content-Length', '99999'), ('ETag', '"1"'), ('X-Repo-Commit', 'a' * 40):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b'PK\x03\x04')


def test_a_dropped_download_gets_one_message_and_is_not_cached(monkeypatch, tmp_path):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'cache'))
    monkeypatch.setattr('time.sleep', lambda seconds: None)
    with http.server.HTTPServer(('127.0.0.1', 0), Dropping) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f'http://127.0.0.1:{server.server_port}'
        download = functools.partial(
            huggingface_hub.hf_hub_download, endpoint=url, token=False, cache_dir='hub'
        )
        monkeypatch.setattr(huggingface_hub, 'hf_hub_download', download)
        monkeypatch.setattr(huggingface_hub.constants, 'HF_HUB_OFFLINE', False)
        try:
            with pytest.raises(InputError, match=r'Cannot get .* someone/resnet'):
                load('hf://someone/resnet')
            with pytest.raises(InputError, match=r'weights\.pth'):
                load(f'{url}/weights.pth')
        finally:
            server.shutdown()
    assert not list(tmp_path.rglob('*.pth'))
