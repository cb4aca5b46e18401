"""What several test modules share."""

import contextlib
import copy
import functools
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.runner import Runner
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample
from PIL import Image

from mmpca.engine.loading import build_model
from mmpca.shape.synthetic import random_shape
from mmpca.utils.config_files import packaged_configs, read_config

REPOSITORY = Path(__file__).resolve().parents[1]
CONFIGS = REPOSITORY / 'configs'
ALL_CONFIGS = packaged_configs() | {
    path.stem: path for path in sorted(REPOSITORY.glob('benchmarks/configs/*.py'))
}
REAL_DATA = Path(os.environ.get('MMPCA_DATA') or REPOSITORY.parent / 'shared' / 'data').absolute()


def real_data(name):
    if not (REAL_DATA / name).is_dir():
        pytest.skip(f'needs the data set {name} under MMPCA_DATA')
    return REAL_DATA / name


def shapes(count, size=(64, 64), seed=0):
    rng = np.random.default_rng(seed)
    return np.stack([random_shape(size, rng) for _ in range(count)])


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def noise_photo(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8)


def sample_with(labels):
    size = tuple(labels.shape)
    return SegDataSample(
        metainfo=dict(img_shape=size, ori_shape=size),
        gt_sem_seg=PixelData(data=torch.as_tensor(labels).long()[None]),
    )


@functools.cache
def _read_once(name):
    config = read_config(str(ALL_CONFIGS[name]))
    object.__setattr__(config, '_format_python_code', False)  # dumping it is then much faster
    return config


def load_config(name, options=None):
    """A fresh copy of a packaged or benchmark config. Each file is parsed only once."""
    config = copy.deepcopy(_read_once(name))
    config.merge_from_dict(options or {})
    return config


@contextlib.contextmanager
def no_random_init():
    """Builds large models at once: PyTorch's layers keep their memory as it was allocated."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ('kaiming_uniform_', 'kaiming_normal_', 'xavier_uniform_', 'uniform_'):
            patch.setattr(torch.nn.init, name, lambda tensor, *args, **options: tensor)
        yield


def count_parameters(config):
    with no_random_init():
        return sum(parameter.numel() for parameter in build_model(config, None).parameters())


def tiny_config(data_root, work_dir, options=None):
    """The demo's config, cut down to train in a second."""
    config = load_config('pcaunet_tiny_synthetic')
    config.train_dataloader.dataset.pipeline[2].update(size=(64, 96), max_shift=8)
    for loader in (config.train_dataloader, config.test_dataloader):
        loader.dataset.update(type='MaskFolderDataset', data_root=str(data_root))
    config.merge_from_dict(
        {
            'work_dir': str(work_dir),
            'model.backbone': dict(
                stem_channels=8,
                base_channels=8,
                num_stages=3,
                strides=(1, 2, 2),
                dilations=(1, 1, 1),
                out_indices=(0, 1, 2),
            ),
            'model.decode_head': dict(in_channels=32, patch_size=16, num_components=16),
            'custom_hooks': [dict(type='PCAFitHook', size=64, scale=20, perturbations=2)],
            'train_cfg.max_epochs': 1,
            'default_hooks.checkpoint.interval': 1,
            'default_hooks.precision.precision': 'float32',
        }
    )
    config.merge_from_dict(options or {})
    return config


def fused_options():
    """For `tiny_config`."""
    head = dict(in_channels=[8, 16, 32], in_index=[0, 1, 2], channels=16, patch_size=8)
    return {'model.decode_head': head}


def make_runner(config):
    # MMEngine keys its loggers and visualisers by name, and would hand on those of the last run.
    config = copy.deepcopy(config)
    config.experiment_name = config.visualizer.name = f'test_{os.urandom(4).hex()}'
    return Runner.from_cfg(config)


def train(config):
    runner = make_runner(config)
    runner.train()
    return runner


def log_of(runner):
    return Path(runner.logger.log_file).read_text()


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


@contextlib.contextmanager
def serve(folder):
    """Serve `folder` on the loopback address. Yields its URL and the list of paths asked for."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *args):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f'http://127.0.0.1:{server.server_port}', requests
        finally:
            server.shutdown()
