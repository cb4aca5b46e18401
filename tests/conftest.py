import functools
import gc
import itertools
import os
import socket
from types import SimpleNamespace

import huggingface_hub.constants
import hypothesis
import matplotlib
import mmengine.config.config
import pytest
import torch
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from mmengine.visualization import Visualizer
from support import tiny_config, train

from mmpca.datasets.synthetic import write_synthetic_shapes

# Both runtimes report their use by default, and some tests import them directly.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT='1', ORT_DISABLE_TELEMETRY='1')

hypothesis.settings.register_profile(
    'quick', max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile('quick')


def pytest_configure(config):
    if config.getoption('numprocesses', None):
        # The workers inherit these. Threads of their own would only compete for the same cores.
        for library in ('OMP', 'MKL', 'OPENBLAS'):
            os.environ.setdefault(f'{library}_NUM_THREADS', '1')


@pytest.fixture(scope='session', autouse=True)
def less_overhead():
    """Skips MMEngine's chores that take longer than training a tiny model."""
    setup_env, numbers = Runner.setup_env, itertools.count()

    def quick_setup_env(runner, settings):
        # A Runner otherwise pretty-prints its config for each log, dump and checkpoint.
        object.__setattr__(runner.cfg, '_format_python_code', False)
        setup_env(runner, settings)
        # Two runs can now start in one second, and would then share a logger and a scope.
        runner._timestamp += f'_{next(numbers)}'

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Runner, 'setup_env', quick_setup_env)
        # Each `mmdet::` path otherwise scans all installed packages again.
        for name in ('is_installed', 'get_installed_path'):
            cached = functools.cache(getattr(mmengine.config.config, name))
            patch.setattr(mmengine.config.config, name, cached)
        yield


@pytest.fixture(scope='session', autouse=True)
def own_cache(tmp_path_factory):
    """Keeps our cached surveys out of the user's cache. Fonts and weights stay where they are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('MPLCONFIGDIR', matplotlib.get_cachedir())
        patch.setenv('HF_HOME', huggingface_hub.constants.HF_HOME)
        patch.setenv('XDG_CACHE_HOME', str(tmp_path_factory.mktemp('cache')))
        yield


@pytest.fixture(scope='session', autouse=True)
def no_trials():
    """They download weights, and take minutes. The tests of the trials turn them on again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('mmpca.planning.trials.LEAST_IMAGES', 10**9)
        yield


def pytest_runtest_setup(item):
    # Each MMEngine dataset runs a full garbage collection. Limit it to the test's own objects.
    gc.collect()
    gc.freeze()
    if item.get_closest_marker('cuda') and not torch.cuda.is_available():
        pytest.skip('needs a CUDA device')


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test writes into the checkout, or reaches the horses' public host."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv('MMPCA_DATA', raising=False)
    torch.manual_seed(0)
    init_default_scope('mmseg')
    # MMEngine would hand an earlier test's visualiser, with its folder, to a run of the same name.
    for kind in (Visualizer, *Visualizer.__subclasses__()):
        kind._instance_dict.clear()
    with socket.socket() as refusing:
        refusing.bind(('127.0.0.1', 0))
        monkeypatch.setenv('MMPCA_HORSE_URL', f'http://127.0.0.1:{refusing.getsockname()[1]}/a.zip')
        yield


@pytest.fixture(scope='session')
def shape_folder(tmp_path_factory):
    root = tmp_path_factory.mktemp('shapes')
    write_synthetic_shapes(root, 42, (64, 80))
    return root


@pytest.fixture
def config(shape_folder, tmp_path):
    return tiny_config(shape_folder, tmp_path / 'run')


@pytest.fixture(scope='session')
def trained(shape_folder, tmp_path_factory):
    """A model that has really learnt the shapes, with its files and its test scores."""
    folder = tmp_path_factory.mktemp('trained')
    options = {'train_cfg.max_epochs': 30, 'default_hooks.checkpoint.interval': 30}
    config = tiny_config(shape_folder, folder, options)
    runner = train(config)
    config.pop('work_dir')
    config.dump(folder / 'tiny.py')
    return SimpleNamespace(
        config=str(folder / 'tiny.py'),
        checkpoint=str(folder / 'epoch_30.pth'),
        head=runner.model.decode_head,
        scores=runner.test(),
        test_pairs=runner.test_dataloader.dataset.pairs,
    )
