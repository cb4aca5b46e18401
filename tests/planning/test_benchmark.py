"""benchmarks/presets.py, on a tiny data set and with random weights."""

import importlib
import itertools
import json
from pathlib import Path
from unittest import mock

import pytest
from planning_support import discs, write_set
from support import REPOSITORY


@pytest.fixture
def presets(monkeypatch):
    pytest.importorskip('segmentation_models_pytorch')
    monkeypatch.syspath_prepend(REPOSITORY / 'benchmarks')
    module = importlib.import_module('presets')
    for name in 'SmpNetwork', 'LiteNetwork':
        monkeypatch.setattr(f'presets_peers.{name}.init_weights', lambda self: None)
    monkeypatch.setattr('mmpca.models.timm_backbone.TimmBackbone.init_weights', lambda self: None)
    return module


@pytest.mark.filterwarnings('ignore:For binary segmentation')
def test_a_rival_gets_our_whole_time_and_a_finished_row_is_not_run_again(
    presets, tmp_path, capsys, monkeypatch
):
    write_set(tmp_path / 'stare', discs(6, (64, 64), 20))
    monkeypatch.setattr(presets, 'clock', itertools.count().__next__)  # each reading takes a second
    flags = [str(tmp_path), '--sets', 'stare', '--results', 'rows.json', '--models', 'lraspp']
    with mock.patch.object(presets, 'run', wraps=presets.run) as run:
        for _ in 'ab':
            presets.main(['train', *flags, '--steps', '2'])
    rows = json.loads(Path('rows.json').read_text())['stare']
    assert [call.args[2] for call in run.call_args_list] == [None, 3]
    assert (rows['fast']['planning_seconds'], rows['lraspp']['steps']) == (1, 3)
    assert rows['lraspp']['commit'] and rows['lraspp']['conditions']['hardware']
    with pytest.raises(SystemExit, match='another file'):
        presets.main(['train', *flags])

    capsys.readouterr()
    presets.main(['time', *flags, 'fast', '--picture', 'speed.png'])
    assert capsys.readouterr().out.count(' ms)') == 2 and Path('speed.png').exists()


@pytest.mark.filterwarnings('ignore:For binary segmentation')
def test_a_budget_sets_the_steps_and_spreads_the_validations(presets, tmp_path, monkeypatch):
    write_set(tmp_path / 'stare', discs(24, (64, 64), 9, number=3))
    config = presets.config_of(tmp_path, 'stare', 'unet-coarse', steps=3)
    # A clock on which each step takes one second.
    monkeypatch.setattr(presets, 'clock', itertools.count().__next__)
    stopwatch = presets.run(config, tmp_path / 'run', budget=5)
    assert stopwatch.steps == 5
    assert [seconds for seconds, _ in stopwatch.validations] == [1, 2, 3, 4, 5]
