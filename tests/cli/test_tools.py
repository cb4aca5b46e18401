import json
import runpy
import shutil
import sys
from pathlib import Path

import mmseg
import numpy as np
import pytest
import torch
from mmengine.config import Config
from PIL import Image
from support import CONFIGS, REPOSITORY, python, train

from mmpca.cli import main
from mmpca.utils.config_files import find_config, packaged_configs

UPSTREAM_TOOLS = Path(mmseg.__file__).parent / '.mim' / 'tools'
# Each script gets a process with nothing of ours or OpenMMLab's, but the slow imports are shared.
RUN_SCRIPTS = """
import json, os, runpy, sys, torchvision, timm
for sys.argv in json.loads(sys.argv[1]):
    if os.fork() == 0:
        runpy.run_path(sys.argv[0], run_name='__main__')
        sys.exit()
    assert os.wait()[1] == 0
"""


def report_in(folder):
    [path] = Path(folder).glob('*/*.json')
    return json.loads(path.read_text())


@pytest.mark.skipif(sys.platform == 'win32', reason='needs fork')
def test_mmsegs_own_scripts_give_the_results_of_ours(config, trained):
    config.dump('tiny.py')
    commands = [
        [str(UPSTREAM_TOOLS / 'train.py'), 'tiny.py', '--work-dir', 'upstream'],
        [
            str(UPSTREAM_TOOLS / 'test.py'),
            trained.config,
            trained.checkpoint,
            '--work-dir',
            'scored',
        ],
    ]
    python('-c', RUN_SCRIPTS, json.dumps(commands))
    upstream = torch.load('upstream/epoch_1.pth')['state_dict']
    torch.testing.assert_close(upstream, train(config).model.state_dict(), check_device=False)
    assert report_in('scored')['IoU'] == pytest.approx(trained.scores['IoU'])


def test_tta_out_and_show_dir(trained, monkeypatch):
    flags = ['--tta', '--out', 'out', '--show-dir', 'shown', '--work-dir', 'scored']
    monkeypatch.setattr('sys.argv', ['test.py', trained.config, trained.checkpoint, *flags])
    runpy.run_path(str(REPOSITORY / 'tools/test.py'), run_name='__main__')
    score = report_in('scored')['IoU']
    assert score != trained.scores['IoU'] and score == pytest.approx(
        trained.scores['IoU'], abs=0.08
    )
    assert len(list(Path('shown').rglob('*.png'))) == len(trained.test_pairs)
    assert len(Path('out/per_image.csv').read_text().splitlines()) == len(trained.test_pairs) + 1
    labels = np.array(Image.open(f'out/{trained.test_pairs[0].photo.stem}.png'))
    assert labels.shape == (64, 80) and set(np.unique(labels)) == {0, 1}


@pytest.mark.parametrize('name', ['pcaunet_r50_horse_paper', 'pca-segformer_mit-b0_ade20k'])
def test_a_copied_config_stands_alone_and_is_never_overwritten(name):
    main(['config', name, '-o', 'mine/my.py'])
    assert '_base_' not in Path('mine/my.py').read_text()
    copied, original = (
        json.loads(
            json.dumps(Config.fromfile(path).to_dict()), object_hook=lambda d: d | {'_scope_': None}
        )
        for path in ('mine/my.py', find_config(name))
    )
    assert copied == original
    Path('edited.py').write_text(
        Path('mine/my.py')
        .read_text()
        .replace('train_pipeline = [', 'train_pipeline = [dict(type="Mine"),')
    )
    assert Config.fromfile('edited.py').train_dataloader.dataset.pipeline[0].type == 'Mine'
    with pytest.raises(SystemExit, match='exists'):
        main(['config', name, '-o', 'mine/my.py'])


def test_configs_are_found_by_path_or_name(capsys):
    expected = CONFIGS / 'pcaunet_r18_horse.py'
    for name in ('pcaunet_r18_horse', 'pcaunet_r18_horse.py', 'configs/pcaunet_r18_horse.py'):
        assert find_config(name) == expected
    main(['config'])
    assert capsys.readouterr().out.split() == list(packaged_configs())


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('train pcaunet_r50_hors', 'did you mean pcaunet_r50_horse'),
        ('train mine/pcaunet_r50_horse.py', 'neither a file'),
        ('train typo.py', r'typo\.py.*SyntaxError'),
        (
            'train --work-dir pcaunet_r18_horse --cfg-options log_level=INFO -- pcaunet_r18_horse',
            'download failed',
        ),
        ('train tiny.py --cfg-options train_dataloader.dataset.data_root=no', 'folder no does not'),
        ('test tiny.py absent.pth', r'absent\.pth does not exist'),
    ],
)
def test_mistakes_end_in_one_line(trained, arguments, message):
    shutil.copy(trained.config, 'tiny.py')
    Path('typo.py').write_text('model = dict(')
    with pytest.raises(SystemExit, match=message) as raised:
        main(arguments.split())
    assert '\n' not in raised.value.code
