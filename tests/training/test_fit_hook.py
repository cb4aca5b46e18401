import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from support import log_of, make_runner, save, shapes, train

from mmpca import InputError
from mmpca.datasets.training_shapes import sample_shapes
from mmpca.shape import fit_basis


def components(runner):
    return runner.model.decode_head.basis.components


@pytest.fixture
def basis_file(tmp_path):
    basis = fit_basis(shapes(6, seed=9), 16, 16)
    basis.save(tmp_path / 'basis.safetensors')
    return tmp_path / 'basis.safetensors', basis


def test_the_hook_fits_logs_and_ignores_the_runs_seed(config, trained):
    config.randomness.seed = 5
    runner = train(config)
    assert runner.model.decode_head.basis.source == 'hook'
    assert torch.equal(components(runner), trained.head.basis.components)
    assert 'explained variance 0.9' in log_of(runner) and 'reconstruction IoU 0.9' in log_of(runner)


def test_with_no_hook_the_general_basis_is_used_and_logged(config):
    config.custom_hooks = []
    assert 'uses the general basis' in log_of(train(config))


def test_a_file_wins_over_the_hook(config, basis_file):
    config.model.decode_head.basis_file = str(basis_file[0])
    runner = train(config)
    assert runner.model.decode_head.basis.source == 'file'
    assert torch.equal(components(runner), basis_file[1].components)


@pytest.mark.parametrize('file_exists', [True, False])
def test_a_checkpoint_wins_over_a_file_and_the_hook(config, basis_file, trained, file_exists):
    config.model.decode_head.basis_file = str(basis_file[0]) + ('' if file_exists else '.gone')
    config.load_from, config.custom_hooks[0].seed = trained.checkpoint, 1
    runner = train(config)
    basis = runner.model.decode_head.basis
    assert (basis.source, basis.origin) == ('checkpoint', 'hook')
    assert torch.equal(basis.components, trained.head.basis.components)


def test_a_checkpoint_of_the_backbone_alone_leaves_the_fit_to_the_hook(config, trained, tmp_path):
    weights = torch.load(trained.checkpoint)['state_dict']
    torch.save({k: v for k, v in weights.items() if k.startswith('backbone')}, tmp_path / 'b.pth')
    config.load_from = str(tmp_path / 'b.pth')
    runner = train(config)
    assert runner.model.decode_head.basis.source == 'hook'
    assert torch.equal(runner.model.decode_head.basis.components, trained.head.basis.components)


def test_a_head_that_trained_on_the_general_basis_keeps_it(config):
    hooks, config.custom_hooks = config.custom_hooks, []
    runner = train(config)
    before = components(runner).clone()
    runner.register_custom_hooks(hooks)
    runner.call_hook('before_train')
    assert torch.equal(components(runner), before)


@pytest.mark.parametrize('wrapper', ['RepeatDataset', 'ConcatDataset', 'MultiImageMixDataset'])
def test_wrapped_data_sets_are_sampled_up_to_the_cap(config, wrapper):
    inner = config.train_dataloader.dataset
    config.train_dataloader.dataset = dict(type=wrapper) | {
        'RepeatDataset': dict(dataset=inner, times=10**6),
        'ConcatDataset': dict(datasets=[inner, inner]),
        'MultiImageMixDataset': dict(dataset=inner, pipeline=[]),
    }[wrapper]  # fmt: skip
    dataset = make_runner(config).build_dataloader(config.train_dataloader).dataset
    first, second = (list(sample_shapes(dataset, 7, 2, np.random.default_rng(0))) for _ in range(2))
    assert np.shape(first) == (7, 64, 80)
    assert np.array_equal(first, second)


def use_stock_dataset(config, shape_folder, root, values, **options):
    shutil.copytree(shape_folder / 'images', root / 'images')
    for path in (shape_folder / 'masks').iterdir():
        save(root / 'masks' / path.name, np.uint8(values)[np.uint8(Image.open(path))])
    pipeline = config.train_dataloader.dataset.pipeline
    pipeline[1] = dict(type='LoadAnnotations')
    config.train_dataloader.dataset = dict(
        type='BaseSegDataset',
        data_root=str(root),
        data_prefix=dict(img_path='images', seg_map_path='masks'),
        pipeline=pipeline,
        **options,
    )


def test_a_stock_data_set_is_read_with_its_reduce_zero_label(config, shape_folder, tmp_path):
    use_stock_dataset(config, shape_folder, tmp_path, [0, 3], reduce_zero_label=True)
    config.model.decode_head.num_classes = 4
    dataset = train(config).train_dataloader.dataset
    sampled = list(sample_shapes(dataset, 100, 4, np.random.default_rng(0)))
    # One shape a mask: the background is ignored, and is no class.
    assert len(sampled) == 42 and max(shape.mean() for shape in sampled) < 0.5


def test_masks_of_0_and_255_in_a_stock_data_set_stop_the_run(config, shape_folder, tmp_path):
    use_stock_dataset(config, shape_folder, tmp_path, [0, 255])
    with pytest.raises(InputError, match=r'no object.*MaskFolderDataset'):
        train(config)


def test_too_little_data_stops_before_the_first_step(config):
    config.custom_hooks[0].update(max_masks=1, perturbations=1)
    runner = make_runner(config)
    with pytest.raises(InputError, match='more than the data has'):
        runner.train()
    assert runner.iter == 0
