"""benchmarks/presets.py, on a tiny data set and with random weights."""

import importlib
import json
from pathlib import Path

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
    monkeypatch.setattr(module, 'PROBE_STEPS', 2)
    return module


@pytest.mark.filterwarnings('ignore:For binary segmentation')
def test_a_peer_gets_the_same_data_and_a_finished_row_is_not_run_again(presets, tmp_path, capsys):
    write_set(tmp_path / 'stare', discs(6, (64, 64), 20))
    flags = [str(tmp_path), '--sets', 'stare', '--results', 'rows.json']
    presets.main(['train', *flags, '--models', 'unet-mobile', '--steps', '3'])
    rows = json.loads(Path('rows.json').read_text())['stare']
    assert rows['fast']['steps'] == 3 and 'Dice' in rows['unet-mobile']['scores']
    ours, theirs = (presets.config_of(tmp_path, 'stare', name) for name in rows)
    assert ours.train_dataloader == theirs.train_dataloader and ours.model != theirs.model

    capsys.readouterr()
    presets.main(['train', *flags, '--models', 'fast', 'unet-mobile', '--steps', '3'])
    table = capsys.readouterr().out
    assert table.startswith('| Data') and '3 steps' in table and 'not run' in table
