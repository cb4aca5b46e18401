"""benchmarks/presets.py, on a tiny data set and with random weights."""

import importlib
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
def test_a_rival_gets_our_whole_time_and_a_finished_row_is_not_run_again(presets, tmp_path, capsys):
    write_set(tmp_path / 'stare', discs(6, (64, 64), 20))
    flags = [str(tmp_path), '--sets', 'stare', '--results', 'rows.json', '--steps', '4']
    models = ['--models', 'fast', 'lraspp']
    runs = importlib.import_module('runs')
    with (
        mock.patch.object(runs, 'run', wraps=runs.run) as run,
        mock.patch.object(runs, 'time_in_turn', return_value={0: 3.0, 1: 1.0}),
    ):
        for _ in 'ab':
            presets.main(['train', *flags, *models])
    rows = json.loads(Path('rows.json').read_text())['stare']
    assert run.call_count == 2
    # Four steps and their trials fit in the time of three that cost three times as much.
    assert (rows['fast']['steps'], rows['lraspp']['steps']) == (4, 3)
    assert rows['lraspp']['commit'] and rows['lraspp']['hardware']
    for other in flags[:-2], [*flags, '--precision', 'float16']:
        with pytest.raises(SystemExit, match='another file'):
            presets.main(['train', *other])

    capsys.readouterr()
    presets.main(['time', *flags, *models, '--picture', 'speed.png'])
    assert capsys.readouterr().out.count(' ms ') == 2 and Path('speed.png').exists()
