import pytest
from detection_support import tiny_detector, write_scenes
from support import make_runner

from mmpca import InputError


@pytest.fixture
def config(tmp_path):
    """A stock detector whose config imports mmpca, and has none of its hooks."""
    write_scenes(tmp_path, 6)
    config = tiny_detector('frcnn_r50_horse', tmp_path)
    config.update(work_dir='run', default_hooks={})
    return config


def start_test(config):
    runner = make_runner(config)
    assert len(runner.test_dataloader.dataset.metainfo['classes']) == 2
    runner.call_hook('before_run')


def test_a_head_with_other_classes_than_the_data_is_refused(config):
    config.model.roi_head.bbox_head.num_classes = 1
    with pytest.raises(InputError, match=r'set model\.roi_head\.bbox_head\.num_classes=2'):
        start_test(config)


def test_a_proposal_network_has_no_classes_to_check(config):
    config.model.pop('roi_head')
    config.model.type = 'RPN'
    start_test(config)
