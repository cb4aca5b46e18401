"""`train FOLDER --from MODEL`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from planning_support import RANDOM_WEIGHTS, discs
from support import REPOSITORY, noise_photo, save

import mmpca
from mmpca import InputError
from mmpca.cli import main
from mmpca.datasets.readers import build_reader
from mmpca.models import PCADecodeHead
from mmpca.planning.earlier_model import earlier_labels
from mmpca.training.hooks.keep_classes import last_layer_for

FROZEN = {
    'optim_wrapper.optimizer.lr': 0,
    'model.decode_head.norm_cfg': dict(type='BN', momentum=0.0),
}


def write(root, numbers, labels, split=''):
    for number, mask in zip(numbers, discs(len(numbers), (64, 64), 9, labels=labels), strict=True):
        save(root / split / f'images/{number}.png', noise_photo((64, 64), number))
        save(root / split / f'masks/{number}.png', mask)
    return root


@pytest.fixture(scope='module')
def first(tmp_path_factory):
    root, run = (
        write(tmp_path_factory.mktemp('data'), range(20), (1, 2)),
        tmp_path_factory.mktemp('run'),
    )
    flags = ['--steps', '2', '--classes', 'soil', 'crop', 'weed', '--work-dir', str(run)]
    main(['train', str(root), *flags, *RANDOM_WEIGHTS])
    trained = build_reader(Config.fromfile(run / 'plan.py').train_dataloader.dataset).samples
    return root, run / 'model.safetensors', {each.name for each in trained}


@pytest.mark.parametrize(
    ('count', 'labels'), [(2, [0, 1, None]), (3, [0, 2]), (3, [2, None, 0, 1]), (2, [0, 1])]
)
def test_the_kept_classes_keep_their_odds(count, labels):
    old, new = (PCADecodeHead(8, n, 4, 10, feature_stride=4) for n in (count, len(labels)))
    torch.nn.init.normal_(old.conv_seg.weight, std=0.1)
    weights = old.state_dict(prefix='decode_head.')
    weights |= last_layer_for(weights, labels)
    new.load_state_dict({name.partition('.')[2]: value for name, value in weights.items()})
    features = [torch.randn(1, 8, 3, 3)]
    kept = [index for index, label in enumerate(labels) if label is not None]
    before, after = old(features)[:, [labels[index] for index in kept]], new(features)
    torch.testing.assert_close(after[:, kept].softmax(1), before.softmax(1), atol=0.02, rtol=0)
    assert set(after.argmax(1).unique().tolist()) <= set(kept)


def test_classes_match_by_name_or_else_by_number():
    assert earlier_labels(['_background_', 'a', 'b'], ['background', 'b', 'c']) == [0, 2, None]
    assert earlier_labels(['background', 'foreground'], ['road', 'crack', 'hole']) == [0, 1, None]
    named = ['background', 'hole', 'foreground']
    assert earlier_labels(['background', 'foreground'], named) == [0, None, 1]


def test_a_new_class_and_renamed_images_leave_the_old_model_intact(first):
    root, model, trained = first
    write(Path('more'), range(20, 60), (1, 2, 3))
    for path in root.glob('*/*.png'):
        shutil.copy(path, f'more/{path.parent.name}/old{path.name}')
    run = mmpca.train('more', from_model=model, steps=1, cfg_options=FROZEN)
    old, new = mmpca.load(model), mmpca.load(run.model_file)
    assert new.classes == ['soil', 'crop', 'weed', 'class_3']
    before, after = (each.predict(noise_photo((64, 64))).probabilities for each in (old, new))
    np.testing.assert_allclose(after[:3] / after[:3].sum(0), before, atol=1e-4)

    plan = Config.fromfile('work_dirs/more_continued/plan.py')
    for loader in plan.val_dataloader, plan.test_dataloader:
        held_out = {each.name.removeprefix('old') for each in build_reader(loader.dataset).samples}
        assert held_out and not held_out & trained


def test_the_users_own_validation_loses_what_the_model_has_seen(first):
    _, model, trained = first
    seen = sorted(map(int, trained))[:2]
    for split, numbers in ('train', range(30, 34)), ('val', [*seen, 40]), ('test', [41]):
        write(Path('own'), numbers, (1, 2), split)
    run = mmpca.train('own', from_model=model, cfg_options={'train_cfg.max_iters': 1})
    plan = Config.fromfile(run.work_dir / 'plan.py')
    validation = plan.val_dataloader.dataset
    assert [build_reader(validation).samples[i].path.stem for i in validation.indices] == ['40']
    assert plan.train_cfg.max_iters == 934
    assert len(mmpca.load(run.model_file).spec.image_fingerprints) == len(trained) + 4


def test_a_model_of_another_kind_is_refused(first):
    with pytest.raises(InputError, match='load_from'):
        mmpca.train(first[0], from_model=REPOSITORY / 'tests/released/0.2.0/denoiser.safetensors')


def test_a_model_of_release_0_2_goes_on_with_no_validation():
    model = REPOSITORY / 'tests/released/0.2.0/planned.safetensors'
    run = mmpca.train(write(Path('data'), range(30), (1, 2)), from_model=model, steps=1)
    assert run.validation is None
    assert mmpca.load(run.model_file).classes == ['ground', 'amber', 'blue']


def test_an_object_model_stays_one():
    root = write(Path('data'), range(4), (1,))
    main(['train', 'data', '--instances', '--classes', 'cell', '--steps', '1', *RANDOM_WEIGHTS])
    run = mmpca.train(root, from_model='work_dirs/data_instances/model.safetensors', steps=1)
    assert 'mask_AP' in run.scores and mmpca.load(run.model_file).classes == ['background', 'cell']
    assert 'mask_AP' in mmpca.test(run.model_file, write(Path('new'), [9], (1,))).scores
