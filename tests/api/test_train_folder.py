"""`mmpca train FOLDER` from end to end."""

import contextlib
import io
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from planning_support import RANDOM_WEIGHTS, discs, write_set
from support import save

import mmpca
from mmpca.cli import main

CLASSES = ['background', '<img src=x>&amp;', '[/bold] blue']
# With random weights there are no pretrained statistics to keep.
FROM_SCRATCH = [*RANDOM_WEIGHTS, 'model.backbone.norm_eval=False']


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    root = write_set(tmp_path_factory.mktemp('data'), discs(36, (64, 64), 13, labels=(1, 2)))
    folder, console = tmp_path_factory.mktemp('run'), io.StringIO()
    flags = ['--steps', '50', '--work-dir', str(folder), '--classes', *CLASSES, *FROM_SCRATCH]
    with contextlib.redirect_stdout(console):
        main(['train', str(root), *flags])
    data = mmpca.read_data(root)
    return SimpleNamespace(root=root, folder=folder, console=console.getvalue(), test=data.test)


def test_the_console_is_short_and_the_log_is_full(run):
    assert len(run.console.splitlines()) < 60 and 'sys.platform' not in run.console
    for expected in ('Scale', 'Step 25/50', 'left', 'Validation at step 10', CLASSES[2], 'Recall'):
        assert expected in run.console
    [log] = run.folder.glob('*/*.log')
    assert 'sys.platform' in log.read_text('utf-8')


def test_the_model_has_learnt_and_scores_what_the_console_says(run):
    model = mmpca.load(run.folder / 'model.safetensors')
    predicted = np.stack([model.predict(each.path).labels for each in run.test])
    truth = np.stack([each.labels() for each in run.test])
    ious = [
        ((predicted == n) & (truth == n)).sum() / ((predicted == n) | (truth == n)).sum()
        for n in (1, 2)
    ]
    shown = float(re.search(r'Test: ClassIoU ([\d.]+)', run.console)[1])
    assert model.classes == CLASSES and shown > 0.6
    assert np.mean(ious) == pytest.approx(shown, abs=0.003)


def test_a_test_writes_its_own_report(run):
    before = (run.folder / 'report.html').read_bytes()
    main(['test', str(run.folder / 'model.safetensors'), '--work-dir', 'scored'])
    [report] = Path('scored').rglob('report.html')
    assert 'Confusion matrix' in report.read_text('utf-8')
    assert (run.folder / 'report.html').read_bytes() == before


def test_another_plan_never_replaces_that_of_a_run(run):
    before = (run.folder / 'plan.py').read_bytes()
    with pytest.raises(SystemExit, match='plan of another run'):
        main(['train', str(run.root), '--work-dir', str(run.folder), '--steps', '7'])
    assert (run.folder / 'plan.py').read_bytes() == before


def test_resuming_keeps_the_plan_and_ends_with_the_same_model(run, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / 'copy')
    for name in ('iter_50.pth', 'model.safetensors', 'last_checkpoint'):
        (folder / name).unlink()
    main(['train', str(run.root), '--work-dir', str(folder), '--resume', *FROM_SCRATCH])
    first, second = (
        mmpca.load(each / 'model.safetensors').predict(run.test[0].path).probabilities
        for each in (run.folder, folder)
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [(['my_dta'], 'no folder my_dta'), (['pcaunet_r50_custom', '--steps', '5'], 'is for a folder')],
)
def test_a_config_and_a_folder_are_not_confused(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(['train', *arguments])


def test_five_channels_train_with_no_option(tmp_path):
    (tmp_path / 'data/images').mkdir(parents=True)
    for index, mask in enumerate(discs(5, (40, 50), 12)):
        channels = mask[..., None] * np.arange(1, 6, dtype=np.uint16) * 500 + np.uint16(index)
        tifffile.imwrite(tmp_path / f'data/images/{index}.tif', channels, planarconfig='contig')
        save(tmp_path / f'data/masks/{index}.png', mask)
    main(['train', 'data', '--steps', '2', *RANDOM_WEIGHTS])
    model = mmpca.load('work_dirs/data/model.safetensors')
    assert model.predict('data/images/0.tif').labels.shape == (40, 50)
    assert Path('work_dirs/data/report.html').is_file()


@pytest.mark.parametrize(('count', 'is_validated'), [(5, False), (30, True)])
def test_instances_train_from_a_folder(count, is_validated, tmp_path, capsys):
    write_set(tmp_path / 'data', discs(count, (96, 96), 12, number=2))
    main(['train', 'data', '--instances', '--steps', '2', *RANDOM_WEIGHTS])
    console = capsys.readouterr().out
    assert ('Validation at step 2' in console) == is_validated and 'creating index' not in console
    assert {'model.safetensors', 'report.html'} <= set(os.listdir('work_dirs/data_instances'))
