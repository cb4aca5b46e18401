"""What a work folder's plan allows after a start that failed, was edited, or has moved."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
from mmengine.config import Config
from planning_support import discs, write_set
from support import REPOSITORY, noise_photo, run, save

import mmpca
from mmpca import InputError
from mmpca.cli import main

RANDOM_WEIGHTS = {'model.backbone.init_cfg': None}
NO_WEIGHTS = {'model.backbone.init_cfg.checkpoint': 'absent.pth'}


@pytest.fixture
def data():
    return write_set(Path('data'), discs(5, (40, 40), 10))


def train(folder='data', **options):
    return mmpca.train(folder, **dict(work_dir='run', cfg_options=RANDOM_WEIGHTS) | options)


def test_a_failed_start_blocks_no_other_and_an_edited_plan_is_kept(data):
    with pytest.raises(InputError, match='did you mean max_iters'):
        train(steps=5, cfg_options={'train_cfg.max_iter': 1})
    with pytest.raises(InputError, match='absent'):
        train(steps=4, cfg_options=NO_WEIGHTS)
    plan = Path('run/plan.py')
    plan.write_text(plan.read_text('utf-8').replace('max_iters=4', 'max_iters=2'), 'utf-8')
    with pytest.raises(InputError, match='plan of another run'):
        train(steps=3)
    assert train(steps=4).steps == 2


def test_a_plan_follows_its_data_to_another_folder(data):
    assert mmpca.plan(data, steps=2, out='my.py').train_cfg.max_iters == 2
    data.rename('moved')
    first = train('my.py', cfg_options=RANDOM_WEIGHTS | {'data.data_root': 'moved'})
    assert first.model_file.is_file() and first.scores


def test_a_teacher_is_known_by_its_content(data, trained):
    def label(numbers):
        for number in numbers:
            save(data / f'images/new{number}.png', noise_photo((40, 40), number))

    label(range(2))
    shutil.copy(Path(trained.checkpoint).with_name('model.safetensors'), 'teacher.safetensors')
    with pytest.raises(InputError, match='absent'):
        train(steps=2, teacher='teacher.safetensors', cfg_options=NO_WEIGHTS)
    label(range(2, 4))
    student = train(steps=2, teacher='teacher.safetensors').model_file
    assert len(list(Path('run/model-labelled').glob('*.png'))) == 4

    os.rename('teacher.safetensors', 'renamed.safetensors')
    shutil.copy(student, 'teacher.safetensors')
    with pytest.raises(InputError, match='plan of another run'):
        train(steps=2, teacher='teacher.safetensors', resume=True)
    assert train(steps=2, teacher='renamed.safetensors', resume=True).steps == 2


@pytest.mark.skipif(sys.platform == 'win32', reason='needs bash')
def test_two_processes_share_one_plan_and_one_teachers_masks(data, trained, unused_port):
    save(data / 'images/new.png', noise_photo((40, 40)))
    teacher = Path(trained.checkpoint).with_name('model.safetensors')
    flags = ['--teacher', teacher, '--steps', 2, '--cfg-options', 'model.backbone.init_cfg=None']
    settings = dict(PYTHON=sys.executable, PORT=str(unused_port), CUDA_VISIBLE_DEVICES='')
    console = run(
        'bash', REPOSITORY / 'tools/dist_train.sh', data, 2, *flags, env=os.environ | settings
    )
    assert console.count('has labelled 1 images') == console.count('The plan is in') == 1
    assert Path('work_dirs/data_taught/model.safetensors').is_file()


@pytest.fixture
def unused_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def test_ctrl_c_says_how_to_resume(data, monkeypatch, capsys):
    def press_ctrl_c(hook, runner, *args, **kwargs):
        if runner.iter == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr('mmengine.hooks.IterTimerHook.after_train_iter', press_ctrl_c)
    with pytest.raises(SystemExit, match='130'):
        main(['train', 'data', '--steps', '5', '--cfg-options', 'model.backbone.init_cfg=None'])
    assert '--resume' in capsys.readouterr().err


def test_a_windows_code_page_takes_any_class_name(data, monkeypatch):
    for command, encoding in ('check', 'cp437'), ('plan', 'utf-8'):
        with open('out.txt', 'w', encoding='cp437') as redirected:
            monkeypatch.setattr('sys.stdout', redirected)
            main([command, 'data', '--classes', 'background', '猫'])
        assert 'background' in Path('out.txt').read_text(encoding)
    assert Config.fromstring(Path('out.txt').read_text('utf-8'), '.py').data.classes[1] == '猫'
