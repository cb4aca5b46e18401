"""Real trials, on a tiny network with random weights."""

import dataclasses
import re

import cv2
import numpy as np
import pytest
import torch
from planning_support import discs, write_set
from support import save

from mmpca import InputError
from mmpca.planning import presets, trial, trials
from mmpca.planning.options import PlanOptions
from mmpca.planning.planner import make_plan
from mmpca.planning.trials import Standing

STEPS = 360


def tiny(needs):
    backbone = dict(type='TimmBackbone', name='test_resnet', out_indices=(0, 1))
    changes = dict(in_channels=[32, 32], channels=16, lr=5e-3, steps=(STEPS, STEPS))
    changes['lr_mult'] = {'decode_head': 1}
    return dataclasses.replace(presets.fast(needs), backbone=backbone, **changes)


@pytest.fixture(autouse=True)
def tiny_preset(monkeypatch):
    monkeypatch.setitem(presets.PRESETS, 'fast', tiny)
    monkeypatch.setattr(trials, 'LEAST_IMAGES', 8)
    monkeypatch.setattr(trials, 'LEAST_STEPS', 10)


def plan(root, steps=None):
    made = make_plan(root, PlanOptions(steps=steps), 'cpu')
    return made, made.config().train_pipeline[1], {each.topic: each for each in made.choices}


def striped_set(root, second_label):
    """Two discs that differ only in the slant of their stripes, which no mask shows."""
    rows, columns = np.indices((64, 64))
    for index in range(24):
        rng = np.random.default_rng(index)
        image, mask = rng.integers(0, 60, (64, 64), np.uint8), np.zeros((64, 64), np.uint8)
        places = rng.permutation([(16, 16), (16, 48), (48, 16), (48, 48)]).tolist()
        for label, slant, place in zip((1, second_label), (1, -1), places, strict=False):
            disc = cv2.circle(np.zeros_like(mask), place, 15, 1, -1) > 0
            image[disc], mask[disc] = 250 * ((rows + slant * columns)[disc] % 8 < 4), label
        save(root / f'images/{index}.png', image)
        save(root / f'masks/{index}.png', mask)
    return root


def test_trials_repeat_and_never_open_a_test_image(tmp_path, monkeypatch):
    root = write_set(tmp_path / 'data', discs(12, (64, 64), 5, number=3), 'train')
    write_set(root, discs(2, (64, 64), 9), 'test')
    opened, load = [], trial.loaded
    monkeypatch.setattr(trial, 'loaded', lambda d, s, p: opened.extend(s) or load(d, s, p))
    states = torch.get_rng_state(), np.random.get_state()[1].tolist()
    first, crop, choices = plan(root, 180)
    assert torch.equal(states[0], torch.get_rng_state())
    assert states[1] == np.random.get_state()[1].tolist()
    finals = re.findall(r'after (\d+) steps', choices['Trials'].reason)[-2:]
    assert 20 < sum(map(int, finals)) <= 180 / 3
    assert {sample.split for sample in opened} == {'train'}
    assert 'native for thin shapes 0.' in choices['Trials'].reason
    assert crop.flip and crop.max_degrees == 180, choices['Rotation']
    np.random.seed(1), torch.manual_seed(1)
    assert plan(root, 180)[0].text() == first.text()


def test_unnamed_mirror_images_of_each_other_are_found_and_swapped(tmp_path):
    made, crop, _ = plan(striped_set(tmp_path / 'data', second_label=2))
    assert (crop.flip, crop.mirror_labels, crop.max_degrees) == (True, [0, 2, 1], 15)
    later = make_plan(tmp_path / 'data', PlanOptions(), recipe=made.settings['plan_recipe'])
    assert not later.config().train_pipeline[1].flip


def test_an_object_whose_mirror_image_is_background_is_never_mirrored(tmp_path):
    made, crop, choices = plan(striped_set(tmp_path / 'data', second_label=0))
    assert not crop.flip and 'mistakes' in choices['Mirroring'].reason
    assert len(made.config().tta_pipeline[-1].transforms[0]) == 1


def test_trials_that_learn_nothing_choose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, 'LEAST_STEPS', 1)
    root = write_set(tmp_path / 'data', discs(12, (64, 64), 1))
    assert 'too little' in plan(root, 12)[2]['Trials'].reason


def test_without_the_pretrained_weights_safe_rules_decide(tmp_path, monkeypatch):
    def offline(self):
        raise InputError('Cannot get the weights.')

    monkeypatch.setattr('mmpca.models.timm_backbone.TimmBackbone.init_weights', offline)
    _, _, choices = plan(write_set(tmp_path / 'data', discs(12, (64, 64), 20)))
    assert 'safe rules' in choices['Trials'].value and 'downloaded' in choices['Trials'].reason


@pytest.mark.parametrize(
    ('overlaps', 'detail', 'cost', 'wins'),
    [
        ([85, 85, 85, 85], 0.9, 2, True),
        ([80, 80, 80, 80], 0.9, 2, False),
        ([80, 80, 80, 80], 0.9, 0.5, True),
        ([100, 60, 100, 80], 0.9, 2, False),
        ([82, 82, 82, 82], 0.8, 0.5, False),
    ],
    ids=['better', 'tie, slower', 'tie, faster', 'lucky', 'quick to learn, but coarse'],
)
def test_a_rival_must_be_better_beyond_noise_or_as_good_and_faster(overlaps, detail, cost, wins):
    def standing(overlaps, detail, cost):
        return Standing(trials.ImageCounts(np.c_[overlaps], np.full((4, 1), 100)), detail, cost)

    assert standing(overlaps, detail, cost).displaces(standing([80] * 4, 0.9, 1)) == wins


def test_a_model_of_objects_is_planned_by_how_its_trials_separate_them(tmp_path):
    root = write_set(tmp_path / 'data', discs(12, (64, 64), 6, number=3))
    made = make_plan(root, PlanOptions(instances=True), 'cpu')
    [choice] = (each for each in made.choices if each.topic == 'Trials')
    assert choice.value.endswith('won') and 'ObjectAccuracy' in choice.reason
    scores = dict(re.findall(r'(native[a-z ]*) (0\.\d+)', choice.reason))
    assert len(scores) == 2 and max(map(float, scores.values())) > 0.2
