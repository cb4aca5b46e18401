"""The planner's safe rules, read from the config that it writes."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planning_support import discs, lines, write_set
from sided_masks import faces
from support import count_parameters, real_data

from mmpca import InputError
from mmpca.cli import main
from mmpca.planning.options import PlanOptions
from mmpca.planning.plan import Plan
from mmpca.planning.planner import make_plan
from mmpca.planning.schedule import CPU, GPU, choose_steps
from mmpca.utils.choices import Choice, choices_of


def plan(root, **options):
    """So few steps leave none for trials."""
    return make_plan(root, PlanOptions(**{'steps': 10} | options), 'cpu').config()


def long_side(config):
    sizes = [step.size for step in config.test_pipeline if step.type == 'ResizeLongSide']
    return sizes[0] if sizes else None


def crop(config):
    return config.train_dataloader.dataset.pipeline[1]


def test_large_shapes_are_shrunk_and_get_coarse_patches(tmp_path):
    config = plan(write_set(tmp_path / 'data', discs(4, (600, 800), 200)))
    assert long_side(config) == 384 and config.model.decode_head.patch_size == 8
    assert crop(config).type == 'RandomWindow' and config.model.test_cfg.mode == 'whole'


@pytest.mark.parametrize(
    'masks', [lines(4, (500, 700)), discs(3, (900, 1300), 2, number=30)], ids=['lines', 'specks']
)
def test_thin_and_tiny_shapes_stay_at_native_resolution_and_are_aimed_at(masks, tmp_path):
    config = plan(write_set(tmp_path / 'data', masks))
    assert long_side(config) is None and config.model.decode_head.patch_size == 4
    assert crop(config).rare_classes == [1] and config.model.test_cfg.mode == 'slide'


def test_one_thin_class_in_one_image_sets_the_scale(tmp_path):
    masks = list(discs(20, (400, 500), 120))
    masks[7][next(lines(1, (400, 500))) == 1] = 2
    root = write_set(tmp_path / 'data', masks)
    (root / 'test.txt').write_text('0\n1\n')
    config = plan(root)
    assert long_side(config) is None and config.model.decode_head.num_classes == 3
    assert config.model.backbone.out_indices == (0, 1, 2, 3, 4)  # the discs need the last stage


@pytest.mark.parametrize(('count', 'strength'), [(19, 0.6), (20, 0.3)])
def test_the_colours_of_a_few_photos_vary_more(count, strength, tmp_path):
    root = write_set(tmp_path / 'data', discs(count, (64, 64), 9, number=4), 'train')
    write_set(root, lines(2, (64, 64)), 'test')
    assert plan(root).train_pipeline[2] == dict(type='JitterColour', strength=strength)


def test_the_test_split_has_no_say(tmp_path):
    root = write_set(tmp_path / 'data', discs(4, (600, 800), 200), 'train')
    write_set(root, lines(4, (600, 800)), 'test')
    assert long_side(plan(root)) == 384


def test_with_no_trials_the_plan_says_so_and_keeps_photos_upright_in_large_crops(
    tmp_path, monkeypatch
):
    monkeypatch.setattr('mmpca.planning.trials.LEAST_IMAGES', 8)
    config = plan(write_set(tmp_path / 'data', discs(12, (300, 400), 60)))
    assert 'safe rules decide. The run is too short' in said(config, 'Trials')
    assert (crop(config).max_degrees, crop(config).size) == (15, (256, 256))


def test_named_sides_are_swapped_in_training(tmp_path):
    root = write_set(tmp_path / 'data', faces(8))
    config = plan(root, data={'classes': ['background', 'left eye', 'right eye']})
    assert crop(config).flip and crop(config).mirror_labels == [0, 2, 1]
    assert config.model.test_cfg.mirror_labels == [0, 2, 1]
    assert not crop(plan(root)).flip and len(plan(root).tta_pipeline[-1].transforms[0]) == 1


def test_mixed_sizes_get_the_plan_of_the_images_with_most_pixels(tmp_path):
    config = plan(
        write_set(tmp_path / 'data', [*discs(8, (64, 64), 12), *discs(3, (900, 900), 180)])
    )
    assert (long_side(config), crop(config).size) == (384, (256, 256))
    assert 'differ 14-fold' in said(config, 'Scale')


def test_a_long_strip_keeps_its_rows(tmp_path):
    masks = np.zeros((4, 48, 3000), np.uint8)
    for index, mask in enumerate(masks):
        mask[:, 600 * index + 100 : 600 * index + 500] = 1
    config = plan(write_set(tmp_path / 'data', masks))
    assert long_side(config) is None and crop(config).size == (64, 256)


def test_an_earlier_recipe_is_followed_but_not_trusted(tmp_path):
    earlier = plan(write_set(tmp_path / 'thin', lines(4, (128, 128)))).plan_recipe
    root, options = write_set(tmp_path / 'data', discs(4, (128, 128), 40)), PlanOptions(steps=5)
    assert make_plan(root, options, recipe=earlier).config().plan_recipe == earlier
    assert plan(root).plan_recipe != earlier
    for damage in dict(crop=[10**6, 96]), dict(long_side='384'), dict(patch_size=7):
        with pytest.raises(InputError, match='damaged'):
            make_plan(root, options, recipe={**earlier, **damage})


def test_validation_uses_the_users_split_or_a_held_out_part_or_says_why_not(tmp_path):
    root = write_set(tmp_path / 'own', discs(6, (64, 64), 20), 'train')
    write_set(root, discs(3, (64, 64), 18), 'val')
    write_set(root, discs(3, (64, 64), 16), 'test')
    config = plan(root)
    assert config.val_dataloader.dataset.split == 'val'
    assert config.train_dataloader.dataset.split == 'train'

    config = plan(write_set(tmp_path / 'many', discs(40, (64, 64), 20)))
    assert config.val_dataloader.dataset.split == 'tune_val'
    assert config.train_dataloader.dataset.split == 'tune_train'

    config = plan(write_set(tmp_path / 'few', discs(6, (64, 64), 20)))
    assert 'val_dataloader' not in config and 'too few to hold some out' in said(
        config, 'Validation'
    )


def said(config, topic):
    return next(f'{c.value}. {c.reason}' for c in choices_of(config) if c.topic == topic)


def test_a_plan_repeats_and_names_its_folder_from_anywhere(tmp_path):
    root = write_set(tmp_path / "it's {{ fileDirname }} ü", discs(6, (64, 64), 20))
    first = plan(root.name).text
    assert plan(root).text == first and plan(root).data.data_root == str(root.resolve())
    assert '_base_' not in first
    assert {'Scale', 'Basis', 'Crops', 'Steps'} <= {
        choice.topic for choice in choices_of(plan(root))
    }


@pytest.mark.parametrize('masks', [discs(4, (64, 64), 20), lines(4, (64, 64))], ids=['big', 'thin'])
def test_accurate_is_the_larger_network(masks, tmp_path):
    root = write_set(tmp_path / 'data', masks)
    assert count_parameters(plan(root, preset='accurate')) > 2 * count_parameters(plan(root))


def test_steps_grow_with_the_data_and_on_a_gpu():
    small, large, huge = (choose_steps(None, n, (3000, 5000), CPU)[0] for n in (1, 400, 10**6))
    assert (small, large, huge) == (3000, 4000, 5000)
    assert choose_steps(None, 1, (3000, 5000), GPU)[0] > huge


@given(st.text(), st.text())
def test_users_text_stays_data_in_a_config(name, path):
    text = Plan(dict(a=dict(root=(path,))), [Choice('Rare', 'Some', name)]).text()
    names = {}
    exec(text, {}, names)
    assert names['a'] == {'root': (path,)} and '{{' not in text
    assert choices_of(names) == [Choice('Rare', 'Some', name)]


@pytest.mark.parametrize(
    ('flags', 'message'), [(['--steps', '0'], '1 or more'), (['-o', 'taken.py'], 'exists')]
)
def test_bad_options_are_refused(flags, message, shape_folder):
    Path('taken.py').write_text('mine')
    with pytest.raises(SystemExit, match=message):
        main(['plan', str(shape_folder), *flags])
    assert Path('taken.py').read_text() == 'mine'


def test_real_vessels_are_not_shrunk():
    config = plan(real_data('stare'))
    assert long_side(config) is None and config.model.decode_head.patch_size == 4


def test_a_plan_is_a_config_that_records_its_options(tmp_path):
    options = PlanOptions(steps=7, data={'classes': ['ground', 'disc']})
    made = make_plan(write_set(tmp_path / 'data', discs(4, (64, 64), 20)), options, 'cpu')
    config = made.config()
    assert config.plan_options == options.as_dict() and config.train_cfg.max_iters == 7
    assert choices_of(config) == made.choices and config.data.classes == ['ground', 'disc']
