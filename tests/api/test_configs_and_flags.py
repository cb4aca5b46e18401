"""`train` and `test` on configs, with the flags of MMSeg's and MMDet's scripts."""

import pickle
import shutil
from pathlib import Path

import pytest
import torch
from detection_support import tiny_detector, write_scenes
from mmengine.config import Config

import mmpca
from mmpca import InputError
from mmpca.cli import main


def test_a_config_object_trains_twice_quietly_and_stays_as_it_was(config, capsys):
    config.pop('work_dir')
    before = config.to_dict()
    first, second = (mmpca.train(config, work_dir=name) for name in 'ab')
    assert config.to_dict() == before
    assert first.scores == second.scores and 'IoU' in first.scores
    assert (second.model_file, second.report) == tuple(
        Path('b', name).absolute() for name in ('model.safetensors', 'report.html')
    )
    assert len(capsys.readouterr().out.splitlines()) < 80
    assert mmpca.test(first.model_file).scores == pytest.approx(first.scores, abs=1e-3)


def test_dir_lists_the_api():
    assert {'export', 'load', 'plan', 'read_data', 'test', 'train'} <= set(dir(mmpca))
    assert all(getattr(mmpca, name) for name in dir(mmpca))


def test_options_reach_a_test(trained):
    options = {'test_evaluator.long_side': 32}
    run = mmpca.test(trained.config, checkpoint=trained.checkpoint, out='out', cfg_options=options)
    assert run.scores['IoU'] == pytest.approx(trained.scores['IoU'], abs=1e-3)
    assert 'IoU@32' in run.scores and Path('out/per_image.csv').is_file()
    assert run.report.is_relative_to(Path('work_dirs/tiny').absolute())


@pytest.mark.parametrize('words', ['a.py --cfg-options resume=True', '--resume a.py'])
def test_either_way_to_resume_works_and_a_second_cfg_options_adds_to_the_first(config, words):
    config.train_dataloader.dataset.indices, config.custom_hooks = 2, []
    config.dump('a.py')
    mmpca.train('a.py')
    main(['train', *words.split(), '--cfg-options', 'train_cfg.max_epochs=2'])
    assert Path('run/epoch_2.pth').is_file()


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('train pcaunet_r18_horse --work-dir a --cfg-options work_dir=b', 'only one'),
        ('train pcaunet_r18_horse --resume a.pth', 'Only a detector'),
        ('train pcaunet_r18_horse --amp --device cpu', 'only for a CUDA device'),
        ('train pcaunet_r18_horse --auto-scale-lr', 'base_batch_size'),
        ('train pcaunet_r18_horse --mask-values ids', '--mask-values is for a folder'),
        ('test pcaunet_r18_horse', 'a config and a checkpoint'),
        ('test pcaunet_r18_horse a.pth --cfg-options load_from=b.pth', 'load_from'),
        ('test pcaunet_r18_horse a.pth --tta --cfg-options test_pipeline.1.size=9', 'no effect'),
        ('test frcnn_r50_horse a.pth --out boxes', r'boxes\.pkl'),
        ('test maskrcnn-pca_r50_horse a.pth --tta', 'predicts masks'),
        ('test frcnn-pcaunet_r50_horse a.pth --tta', 'predicts masks'),
    ],
)
def test_flags_that_cannot_work_are_refused(arguments, message):
    torch.save({}, 'a.pth')
    with pytest.raises(SystemExit, match=message):
        main(arguments.split())


def test_a_misspelt_keyword_or_key_is_refused(trained):
    with pytest.raises(InputError, match='did you mean mask_values'):
        mmpca.train('.', mask_value='ids')
    with pytest.raises(InputError, match=r'Nothing takes model\.decode_head\.colour'):
        mmpca.train(trained.config, cfg_options={'model.decode_head.colour': 3})


def test_a_num_classes_in_a_config_object_is_the_users(config):
    config.model.decode_head.num_classes = 3
    with pytest.raises(InputError, match='num_classes=3, but the masks have 2'):
        mmpca.train(config)


def test_a_change_to_the_pipeline_variable_changes_the_scores(config, trained):
    config.test_pipeline.insert(1, dict(type='ResizeLongSide', size=80))
    config.test_dataloader.dataset.pipeline = config.test_pipeline
    options = {'test_pipeline.1.size': 16}
    run = mmpca.test(config, checkpoint=trained.checkpoint, cfg_options=options)
    assert run.scores['IoU'] < trained.scores['IoU'] - 0.1


def test_a_detector_takes_mmdets_flags(tmp_path, capsys):
    write_scenes(tmp_path, 12)
    config = Config(tiny_detector('frcnn_r50_horse', tmp_path, epochs=5).to_dict())
    config.pop('work_dir', None)
    mmpca.train(config, work_dir='run')
    plain = mmpca.test(config, checkpoint='run/epoch_5.pth').scores
    assert 'scores the training images' in capsys.readouterr().out  # it has one COCO file
    merged = mmpca.test(
        config, checkpoint='run/epoch_5.pth', tta=True, out='a.pkl', show_dir='seen'
    )
    score = plain['coco/bbox_mAP_50']
    assert score > 0.3 and merged.scores['coco/bbox_mAP_50'] == pytest.approx(score, abs=0.2)
    boxes = pickle.loads(Path('a.pkl').read_bytes())
    assert len(boxes) == len(list(merged.work_dir.glob('*/seen/*'))) > 0

    shutil.copy('run/epoch_5.pth', 'moved.pth')
    mmpca.train(config, work_dir='on', resume='moved.pth', cfg_options={'train_cfg.max_epochs': 6})
    assert [path.name for path in Path('on').glob('*.pth')] == ['epoch_6.pth']
