import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmseg.apis import inference_model, init_model
from PIL import Image
from support import REPOSITORY, log_of, make_runner, save, tiny_config, train

from mmpca import InputError


def test_a_killed_run_resumes_from_its_own_checkpoint_despite_load_from(config, trained, tmp_path):
    weights = torch.load(trained.checkpoint)['state_dict']
    torch.save({k: v for k, v in weights.items() if k.startswith('backbone')}, tmp_path / 'b.pth')
    config.load_from, config.train_cfg.max_epochs = str(tmp_path / 'b.pth'), 10_000
    config.dump('long.py')
    command = [sys.executable, REPOSITORY / 'tools/train.py', 'long.py']
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path('run/last_checkpoint').exists():
            time.sleep(0.05)
        time.sleep(0.3)
        process.kill()
    Path('run/epoch_9999.pth').write_bytes(b'PK\x03\x04 cut short')
    moved = Path('run').rename('moved')
    epoch = max(int(path.stem[6:]) for path in moved.glob('*.pth') if path.stem != 'epoch_9999')
    fitted = trained.head.basis.components

    config.merge_from_dict(
        {
            'work_dir': 'moved',
            'resume': True,
            'train_cfg.max_epochs': epoch + 1,
            'custom_hooks.0.seed': 1,
        }
    )
    runner = train(config)
    # The kill may have come during the newest save, or before its pointer was written.
    assert any(f'resumed epoch: {n},' in log_of(runner) for n in (epoch, max(epoch - 1, 1)))
    assert runner.epoch == epoch + 1
    assert torch.equal(runner.model.decode_head.basis.components, fitted)


def test_a_finished_run_resumed_with_more_epochs_goes_on_learning(config):
    before = train(config).model.decode_head.conv_seg.weight
    config.resume, config.train_cfg.max_epochs = True, 3
    runner = train(config)
    assert (runner.model.decode_head.conv_seg.weight - before).abs().mean() > 0.02


def test_resuming_before_any_checkpoint_takes_only_weights_from_load_from(config, trained):
    config.load_from, config.resume = trained.checkpoint, True
    runner = train(config)
    assert runner.epoch == 1
    assert runner.model.decode_head.basis.source == 'checkpoint'


@pytest.mark.parametrize('out_dir', [None, 'elsewhere'])
def test_a_fresh_run_leaves_earlier_checkpoints_alone(config, tmp_path, out_dir):
    config.default_hooks.checkpoint.out_dir = out_dir
    train(config)
    [checkpoint] = tmp_path.rglob('*.pth')
    before = checkpoint.read_bytes()
    with pytest.raises(InputError, match=r'epoch_1\.pth.*--resume.*--work-dir'):
        train(config)
    assert checkpoint.read_bytes() == before


@pytest.mark.parametrize(
    'dropped', ['backbone.layer3', 'decode_head.conv_seg', 'decode_head.basis']
)
def test_a_checkpoint_that_lacks_weights_is_never_scored(config, trained, tmp_path, dropped):
    checkpoint = torch.load(trained.checkpoint)
    weights = checkpoint['state_dict']
    checkpoint['state_dict'] = {k: v for k, v in weights.items() if not k.startswith(dropped)}
    config.load_from = str(tmp_path / 'partial.pth')
    torch.save(checkpoint, config.load_from)
    with pytest.raises(InputError, match=f'partial.pth lacks {dropped}'):
        make_runner(config).test()
    # MMSeg's Python interface runs no hooks.
    model = init_model(trained.config, config.load_from, 'cpu')
    with pytest.raises(InputError, match=f'lacks {dropped}'):
        inference_model(model, str(trained.test_pairs[0].photo))


@pytest.mark.parametrize(
    ('change', 'message'),
    [(dict(num_components=8), 'other sizes|does not fit'), (dict(attention=True), 'lacks')],
)
def test_a_checkpoint_of_another_model_is_never_scored(trained, change, message):
    config = Config.fromfile(trained.config)
    config.merge_from_dict(
        {'work_dir': 'run', 'load_from': trained.checkpoint, 'model.decode_head': change}
    )
    with pytest.raises(InputError, match=message):
        make_runner(config).test()


def test_a_checkpoint_with_layers_that_the_model_lacks_is_never_scored(config):
    config.model.decode_head.attention = True
    train(config)
    config.model.decode_head.attention, config.load_from = False, 'run/epoch_1.pth'
    with pytest.raises(InputError, match=r'epoch_1\.pth also has decode_head\.attention'):
        make_runner(config).test()


def relabelled(shape_folder, root, relabel):
    shutil.copytree(shape_folder, root)
    for path in (root / 'masks').iterdir():
        save(path, relabel(np.uint8(Image.open(path))))
    return root


def test_num_classes_must_agree_with_the_masks(config, shape_folder, tmp_path):
    config.model.decode_head.num_classes = 3
    with pytest.raises(InputError, match='num_classes=3, but the masks have 2'):
        train(config)
    three = relabelled(
        shape_folder, tmp_path / 'three', lambda m: m + m * np.tri(64, 80, dtype='B')
    )
    with pytest.raises(InputError, match='num_classes=2, but the masks have 3'):
        train(tiny_config(three, 'run'))


def test_the_checkpoint_remembers_that_255_meant_ignore(config, shape_folder, tmp_path):
    def with_border(mask):
        mask[:2] = 255
        return mask

    train(tiny_config(relabelled(shape_folder, tmp_path / 'bordered', with_border), 'run'))
    config.load_from = 'run/epoch_1.pth'
    assert (
        torch.load(config.load_from)['meta']['dataset_meta']['mask_coding']['ignore_value'] == 255
    )
    with pytest.raises(InputError, match='255 means "ignore"'):
        make_runner(config).test()
    config.test_dataloader.dataset.mask_values = 'binary'
    assert 'IoU' in make_runner(config).test()


def test_images_scaled_otherwise_than_in_training_are_never_scored(config, trained):
    checkpoint = torch.load(trained.checkpoint)
    deep = dict(bands=3, depth='integer', low=[0] * 3, high=[4000] * 3)
    checkpoint['meta']['dataset_meta']['photo_coding'] = deep
    config.load_from = 'deep.pth'
    torch.save(checkpoint, config.load_from)
    with pytest.raises(InputError, match=r'0 to 4000.*8-bit.*mmpca test'):
        make_runner(config).test()
