import numpy as np
import pytest
from mmengine.config import Config
from PIL import Image
from support import make_runner, save, tiny_config

from mmpca import InputError


@pytest.fixture
def mixed_folder(shape_folder, tmp_path):
    for kind in 'images', 'masks':
        for number, path in enumerate(sorted((shape_folder / kind).iterdir())[:20]):
            pixels = np.array(Image.open(path))[:, : 80 - number]
            save(tmp_path / 'mixed' / kind / path.name, pixels)
    return tmp_path / 'mixed'


@pytest.mark.parametrize('tta', [False, True])
def test_a_test_batch_of_mixed_sizes_scores_as_single_images_do(trained, mixed_folder, tta):
    config = Config.fromfile(trained.config)
    config.update(work_dir='run', load_from=trained.checkpoint)
    config.test_dataloader.dataset.data_root = str(mixed_folder)
    if tta:
        config.test_dataloader.dataset.pipeline = config.tta_pipeline
        config.model = dict(config.tta_model, module=config.model)
    alone = make_runner(config).test()
    config.test_dataloader.batch_size = 3
    assert make_runner(config).test() == alone and alone['IoU'] > 0.5


@pytest.mark.parametrize(('size', 'padded'), [((100, 128), (128, 128)), ((32, 32), (64, 96))])
def test_a_size_beside_the_divisor_is_the_least_size_of_a_batch(mixed_folder, size, padded):
    config = tiny_config(mixed_folder, 'run', {'model.data_preprocessor.size': size})
    config.custom_hooks = []
    config.train_dataloader.dataset.pipeline = config.test_pipeline
    runner, seen = make_runner(config), set()
    runner.model.backbone.register_forward_pre_hook(lambda _, batch: seen.add(batch[0].shape[2:]))
    runner.train()
    assert seen == {padded}


def test_two_ways_to_pad_test_images_are_refused(config):
    config.model.data_preprocessor.test_cfg.size = (64, 64)
    with pytest.raises(InputError, match='size_divisor=None'):
        make_runner(config)
