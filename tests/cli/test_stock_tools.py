import json
from pathlib import Path

import pytest
from detection_support import tiny_detector, write_scenes
from mmengine.config import Config
from support import train

from mmpca import InputError
from mmpca.cli import main
from mmpca.cli.stock_tools import run_stock_tool


def test_a_config_in_memory_stands_for_the_argument_and_takes_the_flags(trained):
    arguments = ['my_model', trained.checkpoint, '--out', 'out', '--cfg-options']
    options = ['test_evaluator.long_side=32']
    run_stock_tool('test', arguments + options, Config(Config.fromfile(trained.config).to_dict()))
    [report] = Path('work_dirs/my_model').glob('*/*.json')
    scores = json.loads(report.read_text())
    assert scores['IoU'] == pytest.approx(trained.scores['IoU']) and 'IoU@32' in scores
    assert Path('out/per_image.csv').is_file()


def test_the_option_resume_is_not_cancelled_by_the_script(config):
    config.train_dataloader.dataset.indices, config.custom_hooks = 2, []
    train(config)
    run_stock_tool('train', ['a', '--cfg-options', 'resume=True', 'train_cfg.max_epochs=2'], config)
    assert Path('run/epoch_2.pth').is_file()


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('train pcaunet_r18_horse --work-dir a --cfg-options work_dir=b', 'only one'),
        ('test pcaunet_r18_horse a.pth --cfg-options load_from=b.pth', 'load_from'),
        ('test pcaunet_r18_horse a.pth --tta --cfg-options test_pipeline.1.size=9', 'no effect'),
        ('test frcnn_r50_horse a.pth --out boxes', r'boxes\.pkl'),
        ('test maskrcnn-pca_r50_horse a.pth --tta', 'predicts masks'),
        ('test frcnn-pcaunet_r50_horse a.pth --tta', 'predicts masks'),
    ],
)
def test_flags_that_cannot_work_are_refused(arguments, message):
    name, *rest = arguments.split()
    with pytest.raises(InputError, match=message):
        run_stock_tool(name, rest)


def test_a_key_that_only_its_constructor_can_refuse_ends_in_one_line(trained):
    with pytest.raises(SystemExit, match=r'Nothing takes model\.decode_head\.colour'):
        main(['train', trained.config, '--cfg-options', 'model.decode_head.colour=3'])


def test_a_change_to_the_pipeline_variable_changes_the_scores(config, trained):
    config.test_pipeline.insert(1, dict(type='ResizeLongSide', size=80))
    config.test_dataloader.dataset.pipeline = config.test_pipeline
    config.dump('a.py')
    main(['test', 'a.py', trained.checkpoint, '--cfg-options', 'test_pipeline.1.size=16'])
    [report] = Path('run').glob('*/*.json')
    assert json.loads(report.read_text())['IoU'] < trained.scores['IoU'] - 0.1


def test_tta_scores_a_detector(tmp_path):
    write_scenes(tmp_path, 12)
    config = tiny_detector('frcnn_r50_horse', tmp_path, epochs=5)
    config.work_dir, scores = 'run', []
    train(config)
    for folder, flags in ('plain', []), ('tta', ['--tta']):
        run_stock_tool('test', ['a', 'run/epoch_5.pth', '--work-dir', folder, *flags], config)
        [report] = Path(folder).glob('*/*.json')
        scores.append(json.loads(report.read_text())['coco/bbox_mAP_50'])
    assert scores[0] > 0.3 and scores[1] == pytest.approx(scores[0], abs=0.2)
