"""The one-pass model, from a folder to objects, through the public functions."""

import base64
import json
import pickle
import re
import zlib
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import safetensors.torch
import tifffile
import torch
from detection_support import NARROW
from planning_support import discs, write_set
from support import noise_photo, save

import mmpca
from mmpca.cli import main
from mmpca.datasets.masks.regions import decode_mask, encode_mask
from mmpca.objects.found import Objects
from mmpca.objects.matching import match_objects
from mmpca.objects.separation import Proposals
from mmpca.shape import iou
from mmpca.visualization.layers import OBJECT_ERRORS

SIZE = (64, 96)
CATEGORIES = [dict(id=1, name='red'), dict(id=2, name='blue')]
TINY = {
    'model.backbone': dict(NARROW, type='ResNet', _delete_=True),
    'model.decode_head': dict(in_channels=[8, 16, 32], in_index=[0, 1, 2], channels=16),
    'optim_wrapper.optimizer.lr': 2e-3,
    'optim_wrapper.paramwise_cfg.custom_keys.decode_head.lr_mult': 5,
    'default_hooks.precision.precision': 'float32',
}


def scene(seed):
    """A pair of red beads that touch, and a blue one. Returns the image and the ids."""
    rng, ids = np.random.default_rng(seed), np.zeros(SIZE, np.uint8)
    image, (left, right) = noise_photo(SIZE, seed) // 6, rng.permutation([26, 70])
    step = 9 * np.exp(2j * np.pi * rng.random())
    pair = left + 1j * rng.integers(22, 42)
    for number, centre in enumerate([pair + step, pair - step, right + 1j * rng.integers(14, 50)]):
        distance = np.abs(np.arange(SIZE[1]) + 1j * np.arange(SIZE[0])[:, None] - centre)
        inside = distance < 10
        ids[inside] = number + 1
        image[inside, 2 * (number == 2)] = 250 - 12 * distance[inside]
    return image, ids


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp('beads')
    for split, seeds in dict(train=range(24), val=range(24, 28), test=range(28, 32)).items():
        images, annotations = [], []
        for seed in seeds:
            image, ids = scene(seed)
            save(root / f'images/{seed}.png', image)
            images.append(dict(id=seed, file_name=f'{seed}.png', height=SIZE[0], width=SIZE[1]))
            annotations += [
                dict(image_id=seed, category_id=1 + n // 3, segmentation=encode_mask(ids == n))
                for n in (1, 2, 3)
            ]
        content = dict(images=images, annotations=annotations, categories=CATEGORIES)
        (root / f'{split}.json').write_text(json.dumps(content))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('mmpca.training.hooks.objects.CROPS', 40)
        # A threshold that no object reaches, which validation must put right.
        patch.setattr('mmpca.models.object_head.THRESHOLDS', (0.99, 0.5))
        work_dir = tmp_path_factory.mktemp('run')
        result = mmpca.train(root, instances=True, steps=200, work_dir=work_dir, cfg_options=TINY)
    return SimpleNamespace(root=root, result=result, model=mmpca.load(result.model_file))


def accuracy(result, ids, labels):
    truth = Objects(ids.astype(np.int32), np.uint8(labels)).run_lengths()
    crowds = [False] * len(truth)
    return match_objects(list(zip(labels, truth, crowds, strict=True)), result.objects).accuracies[
        0
    ]


def test_it_learns_to_separate_and_test_repeats_its_scores(run):
    scores, head = run.result.scores, run.model.model.decode_head
    assert (
        scores['ObjectAccuracy@0.5'] > 0.9
        and scores['mask_AP'] > 0.4
        and scores['CountError'] < 0.1
    )
    assert head.shapes.origin == 'hook' and head.thresholds[0] < 0.9
    assert set(run.result.test.findings.object_errors) == {'missed', 'extra', 'merged', 'split'}
    assert mmpca.test(run.result.model_file, work_dir='t').scores == pytest.approx(scores, abs=0.02)


def test_a_prediction_has_ids_instances_and_labels_that_agree(run):
    image, ids = scene(40)
    result = pickle.loads(pickle.dumps(run.model.predict(image)))
    assert accuracy(result, ids, [1, 1, 2]) == 1
    for number, each in enumerate(result.instances, start=1):
        mask = decode_mask(each['segmentation'], SIZE)
        assert np.array_equal(mask, result.object_ids == number)
        assert each['bbox'] == list(cv2.boundingRect(mask.view(np.uint8)))
        assert set(result.labels[mask]) == {run.model.classes.index(each['class'])}
    assert np.array_equal(result.labels > 0, result.object_ids > 0)
    best = max(each['score'] for each in result.instances)
    assert len(run.model.predict(image, threshold=best - 1e-4).instances) == 1
    assert not run.model.predict(image, min_area=1000).labels.any()


def test_objects_on_the_borders_of_tiles_are_counted_once(run):
    image, ids = scene(41)
    save(Path('mosaic.png'), np.tile(image, (5, 6, 1))[:, 10:])
    tiles = ['model.test_cfg.crop_size=(128,128)', 'model.test_cfg.stride=(96,96)']
    model = str(run.result.model_file)
    main(['predict', model, 'mosaic.png', '--outputs', 'objects', '--cfg-options', *tiles])
    offsets = 3 * np.arange(30).reshape(5, 6).repeat(SIZE[0], 0).repeat(SIZE[1], 1)
    expected = ((np.tile(ids, (5, 6)) + offsets) * (np.tile(ids, (5, 6)) > 0))[:, 10:]
    found = tifffile.imread('predictions/objects/mosaic.tif').astype(np.int32)
    result = SimpleNamespace(objects=Objects(found, np.ones(found.max(), np.uint8)))
    assert accuracy(result, expected, [1] * 90) > 0.9
    assert len(Path('predictions/objects.csv').read_text('utf-8').splitlines()) == found.max() + 1


def test_an_exported_file_gives_the_same_objects(run):
    exported = mmpca.load(mmpca.export(run.result.model_file, 'model.onnx'))
    image = np.tile(scene(42)[0], (2, 1, 1))[:117, :91]
    found, expected = exported.predict(image), run.model.predict(image)
    assert (
        expected.object_ids.max() >= 5 and (found.object_ids != expected.object_ids).mean() < 0.002
    )


def test_the_least_area_is_stored_and_exported_and_earlier_files_have_none(run):
    with safetensors.safe_open(run.result.model_file, 'pt') as file:
        weights, metadata = safetensors.torch.load_file(run.result.model_file), file.metadata()
    weights.pop('decode_head.least_area')
    safetensors.torch.save_file(weights, 'earlier.safetensors', metadata)
    weights['decode_head.least_area'] = torch.tensor([1000.0])
    safetensors.torch.save_file(weights, 'large.safetensors', metadata)
    files = 'earlier.safetensors', 'large.safetensors', mmpca.export('large.safetensors', 'a.onnx')
    assert [mmpca.load(each).predict(scene(40)[0]).object_ids.max() for each in files] == [3, 0, 0]


def test_the_report_pictures_each_kind_of_error_in_its_place(run):
    """The annotations are made wrong, so that right objects count as errors."""
    images, annotations, places = [], [], {}
    for seed in range(50, 60):
        image, ids = scene(seed)
        corner, columns = np.zeros(SIZE, bool), np.nonzero(ids == 3)[1]
        corner[:3, :3] = True
        halves = [(ids == 3) & ((np.arange(SIZE[1]) < columns.mean()) == left) for left in (0, 1)]
        one, two, blue = (1, ids == 1), (1, ids == 2), (2, ids == 3)
        kind, place, objects = {
            50: ('missed', corner, [one, two, blue, (1, corner)]),
            51: ('extra', ids == 3, [one, two]),
            52: ('merged', ids == 3, [one, two, *((2, half) for half in halves)]),
            53: ('split', one[1] | two[1], [(1, one[1] | two[1]), blue]),
        }.get(seed, ('worse', None, []))
        if seed == 51:  # more extra objects than in the images that have no annotation
            image = np.tile(image, (4, 1, 1))
            objects = [(n, np.pad(mask, ((0, 3 * SIZE[0]), (0, 0)))) for n, mask in objects]
        places[kind] = f'{seed}.png', place
        save(Path(f'data/images/{seed}.png'), image)
        images.append(dict(id=seed, file_name=f'{seed}.png', height=len(image), width=SIZE[1]))
        annotations += [
            dict(image_id=seed, category_id=label, segmentation=encode_mask(mask))
            for label, mask in objects
        ]
    content = dict(images=images, annotations=annotations, categories=CATEGORIES)
    Path('data/test.json').write_text(json.dumps(content))
    page = mmpca.test(run.result.model_file, 'data', work_dir='t').report.read_text('utf-8')
    cards = dict(re.findall(r'<h3>(.*?)</h3>(.*?)</article>', page, re.DOTALL))
    for kind in ('missed', 'extra', 'merged', 'split'):
        name, place = places[kind]
        packed = json.loads(re.search('json">(.*)</script>', cards[name])[1])
        index = [layer['name'] for layer in packed['layers']].index('Object errors')
        plane = zlib.decompress(base64.b64decode(packed['parts'][0]['planes'][index]['values']))
        values = np.frombuffer(plane, np.uint8).reshape(-1, SIZE[1])[: SIZE[0]]
        shown = values == [entry.name for entry in OBJECT_ERRORS].index(kind)
        assert iou(shown, place) > 0.7 and f' {kind}' in cards[name].partition('</p>')[0]


def test_the_benchmark_scores_objects_and_is_timed_on_some(run, monkeypatch):
    counts, separate = [], Proposals.separate

    def counted(*arguments):
        found = separate(*arguments)
        counts.append(len(found.labels))
        return found

    monkeypatch.setattr(Proposals, 'separate', counted)
    main(['benchmark', str(run.result.model_file), '--size', '192', '--rounds', '1', '-o', 'out'])
    assert 15 <= counts[-1] <= 21  # an image of three, mirrored into six
    header, _, row = Path('out/benchmark.md').read_text('utf-8').splitlines()[2:5]
    cells = dict(zip(header.split(' | '), row.split(' | '), strict=True))
    for key in ('mask_AP', 'ObjectAccuracy@0.5', 'ObjectAccuracy', 'CountError'):
        assert float(cells[key]) == pytest.approx(run.result.scores[key], abs=0.02)


def grid_of(side, radius, count=4):
    for index in range(count):
        rows, columns = (np.indices((side, side)) + index) % (3 * radius) - 1.5 * radius
        yield (np.hypot(rows, columns) < radius).view(np.uint8)


def test_the_plan_follows_the_objects_sizes_and_says_if_masks_do_not_number_them(capsys):
    main(['plan', str(write_set(Path('small'), grid_of(400, 4))), '--instances'])
    output = ' '.join(''.join(capsys.readouterr()).split())
    assert 'Native resolution' in output and '4-pixel patches' in output
    assert 'objects that touch are learnt as one' in output
    masks = list(discs(4, (400, 500), 80))
    for mask in masks:
        mask[0, 0] = 1  # a stray pixel does not set the scale
    config = mmpca.plan(write_set(Path('large'), masks), instances=True, preset='accurate')
    assert (config.test_pipeline[1].size, config.model.decode_head.patch_size) == (256, 8)
