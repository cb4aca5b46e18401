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
    monkeypatch.setattr('presets_peers.SmpNetwork.init_weights', lambda self: None)
    monkeypatch.setattr('mmpca.models.timm_backbone.TimmBackbone.init_weights', lambda self: None)
    return module


@pytest.mark.filterwarnings('ignore:For binary segmentation')
def test_a_peer_gets_the_same_data_and_a_finished_row_is_not_run_again(presets, tmp_path, capsys):
    write_set(tmp_path / 'stare', discs(6, (64, 64), 20))
    flags = [str(tmp_path), '--sets', 'stare', '--results', 'rows.json']
    with mock.patch.object(presets, 'run', wraps=presets.run) as run:
        presets.main(['train', *flags, '--models', 'unet-mobile', '--steps', '3'])
    rows = json.loads(Path('rows.json').read_text())['stare']
    assert rows['fast']['steps'] == 3 and 'Dice' in rows['unet-mobile']['scores']
    assert [call.args[2] for call in run.call_args_list] == [None, rows['fast']['seconds']]
    ours, theirs = (presets.config_of(tmp_path, 'stare', name) for name in rows)
    assert ours.train_dataloader == theirs.train_dataloader and ours.model != theirs.model

    capsys.readouterr()
    presets.main(['train', *flags, '--models', 'fast', 'unet-mobile', '--steps', '3'])
    table = capsys.readouterr().out
    assert table.startswith('| Data') and '3 steps' in table and 'not run' in table


@pytest.mark.filterwarnings('ignore:For binary segmentation')
def test_a_budget_sets_the_steps_and_spreads_the_validations(presets, tmp_path, monkeypatch):
    write_set(tmp_path / 'stare', discs(30, (64, 64), 20))
    config = presets.config_of(tmp_path, 'stare', 'unet-mobile', steps=3)
    # A clock on which each step takes one second.
    monkeypatch.setattr(presets, 'clock', itertools.count().__next__)
    stopwatch = presets.run(config, tmp_path / 'run', budget=10)
    assert stopwatch.steps == 10
    assert [seconds for seconds, _ in stopwatch.validations] == [2, 4, 6, 8, 10]
