import json
from pathlib import Path

import pytest
from mmengine.config import Config

from mmpca.cli.stock_tools import run_stock_tool


def test_a_config_in_memory_stands_for_the_argument_and_takes_the_flags(trained):
    arguments = ['my_model', trained.checkpoint, '--out', 'out', '--cfg-options']
    options = ['test_evaluator.long_side=32']
    run_stock_tool('test', arguments + options, Config(Config.fromfile(trained.config).to_dict()))
    [report] = Path('work_dirs/my_model').glob('*/*.json')
    scores = json.loads(report.read_text())
    assert scores['IoU'] == pytest.approx(trained.scores['IoU']) and 'IoU@32' in scores
    assert Path('out/per_image.csv').is_file()
