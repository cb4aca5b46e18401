"""The model file stands for a config and a checkpoint, and cannot be made to run anything."""

import functools
import json
import operator
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import Config
from PIL import Image
from support import ALL_CONFIGS, load_config, make_runner, save, tiny_config, train

import mmpca
from mmpca import InputError
from mmpca.cli import main
from mmpca.engine.predictor import Predictor
from mmpca.modelfile.spec import ModelSpec


@pytest.fixture
def model_file(trained):
    """A copy by itself, as on another machine."""
    return shutil.copy(Path(trained.checkpoint).with_name('model.safetensors'), 'moved.safetensors')


def description_of(path):
    with safetensors.safe_open(path, 'pt') as file:
        return json.loads(file.metadata()['mmpca'])


def edited(path, change):
    description = description_of(path)
    change(description)
    weights = safetensors.torch.load_file(path)
    safetensors.torch.save_file(weights, 'edited.safetensors', {'mmpca': json.dumps(description)})
    return 'edited.safetensors'


def score_of(*arguments):
    folder = tempfile.mkdtemp(dir='.')
    main(['test', *map(str, arguments), '--work-dir', folder])
    [path] = Path(folder).glob('*/*.json')
    return json.loads(path.read_text())['IoU']


def test_it_predicts_as_its_config_and_checkpoint_do(trained, model_file):
    photo = trained.test_pairs[0].photo
    expected = Predictor(Config.fromfile(trained.config), trained.checkpoint)(photo)
    assert expected.any()
    for source in (model_file, trained.checkpoint):
        model = mmpca.load(source, device='cpu')
        assert np.array_equal(model.predict(photo).labels, expected)
        assert model.classes == ['background', 'foreground']


def test_it_holds_no_path_and_no_optimiser_and_has_the_usual_permissions(trained, shape_folder):
    path = Path(trained.checkpoint).with_name('model.safetensors')
    described = description_of(path)
    assert '/' not in json.dumps(described['config']) and shape_folder.name not in str(described)
    assert path.stat().st_size < Path(trained.checkpoint).stat().st_size / 2
    Path('plain').touch()
    assert path.stat().st_mode == Path('plain').stat().st_mode


def test_the_commands_take_it(trained, model_file, shape_folder):
    photo = str(trained.test_pairs[0].photo)
    main(['predict', model_file, '--device', 'cpu', photo])
    assert np.array(Image.open(next(Path('predictions/masks').glob('*.png')))).any()
    main(['explain', model_file, photo, '-o', 'page.html'])
    assert 'foreground' in Path('page.html').read_text()
    in_its_run = Path(trained.checkpoint).with_name('model.safetensors')
    for arguments in [(model_file, shape_folder), (in_its_run,)]:
        assert score_of(*arguments) == pytest.approx(trained.scores['IoU'])
    main(['benchmark', str(in_its_run), '--size', '32', '--rounds', '1', '-o', 'timed'])
    [row] = json.loads(Path('timed/benchmark.json').read_text())['models']
    assert row['scores']['IoU'] == pytest.approx(trained.scores['IoU'], abs=2e-3)


def test_it_serves_as_load_from(trained, model_file, config):
    config.load_from = model_file
    assert make_runner(config).test()['IoU'] == pytest.approx(trained.scores['IoU'])


def test_it_comes_from_the_hub(model_file, monkeypatch):
    files = {('someone/shapes', 'model.safetensors'): model_file}
    monkeypatch.setattr('huggingface_hub.hf_hub_download', lambda *name, **_: files[name])
    assert mmpca.load('hf://someone/shapes').classes == ['background', 'foreground']


@pytest.mark.parametrize(
    ('part', 'change', 'named'),
    [
        ('backbone', dict(type='planted.Net'), 'planted.Net'),
        ('backbone', dict(type='planted'), 'planted'),
        ('backbone', dict(_scope_='planted'), 'planted'),
        ('backbone', dict(norm_cfg=dict(type='os.system')), 'os.system'),
        ('backbone', dict(init_cfg=dict(type='Pretrained', checkpoint='a')), 'init_cfg'),
        ('backbone', dict(pretrained='a'), 'pretrained'),
        ('backbone', dict(type='TIMMBackbone', model_name='resnet18'), 'TIMMBackbone'),
        ('backbone', dict(type='mmdet.BertModel'), 'BertModel'),
        ('backbone', dict(type='mmdet.LAD', teacher_config='planted.py'), 'planted.py'),
        ('decode_head', dict(basis_file='basis'), 'basis_file'),
        ('decode_head', dict(loss_decode=dict(type='DiceLoss', class_weight='a.pkl')), 'class_w'),
        ('test_cfg', dict(nms=dict(type='__import__("planted")')), 'planted'),
        ('test_cfg', dict(custom_imports=dict(imports=['planted'])), 'custom_imports'),
    ],
)
def test_what_could_run_code_or_read_a_file_is_refused(
    model_file, monkeypatch, part, change, named
):
    Path('planted.py').write_text('open("ran", "w")')
    monkeypatch.syspath_prepend(os.getcwd())
    path = edited(model_file, lambda described: described['config']['model'][part].update(change))
    with pytest.raises(InputError, match=named):
        mmpca.load(path)
    assert not Path('ran').exists() and 'planted' not in sys.modules


@pytest.mark.parametrize(
    'change', [dict(data_root='a'), dict(mask_folder='../a'), dict(detectors=[['a', 'b']])]
)
def test_its_data_set_cannot_point_elsewhere(model_file, change):
    path = edited(model_file, lambda described: described['config']['dataset'].update(change))
    with pytest.raises(SystemExit, match=next(iter(change))):
        main(['test', path, '.'])


@pytest.mark.parametrize('name', sorted(ALL_CONFIGS))
def test_every_shipped_config_has_a_description_that_loading_accepts(name):
    config = load_config(name)
    text = ModelSpec.from_config(config, {}).to_json()
    spec = ModelSpec.from_json(text, name)
    spec.require_safe(name)
    assert spec.model['type'] == config.model.type and '://' not in text


VALUES = st.recursive(
    st.integers() | st.text() | st.none(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.just('a'), inner),
    max_leaves=8,
)


@given(VALUES)
def test_a_description_keeps_tuples_and_lists_apart(value):
    text = ModelSpec(model={'value': value}).to_json()
    assert ModelSpec.from_json(text, '').model['value'] == value


def test_other_files_are_named_for_what_they_are(model_file):
    newer = edited(model_file, lambda described: described.update(format_version=2))
    safetensors.torch.save_file({'a': torch.zeros(1)}, 'bare.safetensors')
    Path('cut.safetensors').write_bytes(Path(model_file).read_bytes()[:-9])
    for path, message in [
        (newer, 'version 2.*upgrade'),
        ('bare.safetensors', 'give the config'),
        ('cut.safetensors', 'cut short'),
    ]:
        with pytest.raises(InputError, match=message):
            mmpca.load(path)


def set_at(path, value):
    def change(described):
        *keys, last = path.split('/')
        functools.reduce(operator.getitem, keys, described)[last] = value

    return change


@pytest.mark.parametrize(
    ('path', 'value'),
    [
        ('config/model/backbone/base_channels', 20000),
        ('config/model/backbone/base_channels', 'x'),
        ('config/model/decode_head/patch_size', 50000),
        ('config/model/decode_head/alpha', 'x'),
        ('config/model/test_cfg', dict(mode='slide', crop_size=[0, 0], stride=[1, 1])),
        ('config/model/test_cfg', dict(mode='slide', crop_size=[512, 512], stride=[1, 1])),
        ('config/model/data_preprocessor/test_cfg', dict(size_divisor=10**6)),
        ('config/dataset/pipeline', [dict(type='ResizeLongSide', size=10**6), dict(type='Pack')]),
        (
            'config/dataset/pipeline',
            [dict(type='Pad', size_divisor=10**6), dict(type='PackSegInputs')],
        ),
        ('config/dataset/pipeline', 5),
        ('config/precision', dict(precision='int3')),
        ('dataset_meta/palette', [[999, 0]]),
        ('dataset_meta/classes', 5),
        ('dataset_meta/photo_coding', dict(x=1)),
        ('dataset_meta/photo_coding', dict(bands=2, depth='float', low=[0], high=[1])),
        ('dataset_meta/photo_coding/bands', 5),
        ('dataset_meta/photo_coding/sizes', [[0, 0]] * 3),
    ],
)
def test_edited_values_are_refused_in_one_line_as_it_loads(model_file, path, value):
    for command in mmpca.load, mmpca.test:
        with pytest.raises(InputError, match=r'^[^\n]*edited\.safetensors[^\n]*$'):
            command(edited(model_file, set_at(path, value)))


@pytest.mark.parametrize(
    'options',
    [
        dict(mask_values=['#000000', '#3C1098', (1, 2, 3)], ignore_index='#9b9b9b'),
        dict(mask_values=np.array([0, 128]), classes=['no: thing', 'ä/b'], partly_labelled=True),
        dict(photo_folder=Path('my photos/2024'), mask_folder='a b', mask_suffix='_gt.v2'),
        dict(ann_file='sub dir/x.json', mask_frame='stored', check_aspect=False),
    ],
)
def test_every_data_option_fits_in_a_description(config, options):
    config.test_dataloader.dataset.update(options, train_only=['private.png'])
    spec = ModelSpec.from_config(config, dict(palette=['#3C1098', (1, 2, 3)]))
    spec.require_safe('The config')
    read = ModelSpec.from_json(spec.to_json(), '')
    assert read.to_json() == spec.to_json()
    assert set(options) < set(read.dataset) and 'private' not in spec.to_json()
    assert read.palette == [[0x3C, 0x10, 0x98], [1, 2, 3]]


def test_weights_that_are_not_finite_are_refused(trained):
    checkpoint = torch.load(trained.checkpoint)
    checkpoint['state_dict']['backbone.conv1.weight'][0, 0, 0, 0] = float('nan')
    torch.save(checkpoint, 'nan.pth')
    with pytest.raises(InputError, match=r'NaN or infinity in backbone\.conv1'):
        mmpca.load('nan.pth')


@pytest.mark.parametrize(
    ('change', 'message'),
    [
        ({'model.data_preprocessor.bgr_to_rgb': False}, 'channel order is BGR, but was RGB'),
        ({'model.data_preprocessor.mean': [0, 0, 0]}, r'mean is \[0.*but was \[123\.675'),
        ({'model.backbone.strides': (1, 2, 1)}, r'layer3.*stride is 1, but was 2'),
        ({'model.decode_head.feature_stride': 8}, r'feature_stride is \[8\], but was \[16\]'),
        ({'test_dataloader.dataset.metainfo.classes': ['foreground', 'background']}, 'classes are'),
    ],
)
def test_a_config_that_contradicts_its_checkpoint_is_refused(trained, config, change, message):
    config.merge_from_dict({**change, 'load_from': trained.checkpoint})
    with pytest.raises(InputError, match=message):
        make_runner(config).test()
    with pytest.raises(InputError, match=message):
        Predictor(config, trained.checkpoint)


def test_another_test_scale_is_allowed_and_logged(trained, config, monkeypatch):
    logged = []
    monkeypatch.setattr('mmengine.logging.print_log', lambda t, **_: logged.append(t))
    config.test_dataloader.dataset.pipeline.insert(1, dict(type='ResizeLongSide', size=96))
    assert Predictor(config, trained.checkpoint)(trained.test_pairs[0].photo).any()
    assert 'The test scale is ResizeLongSide(size=96), but was native in training.' in logged


def test_testing_reuses_a_mask_coding_that_only_training_was_given(shape_folder):
    plain = tiny_config(
        shape_folder, 'run', {'train_cfg.max_epochs': 8, 'default_hooks.checkpoint.interval': 8}
    )
    plain.dump('plain.py')
    plain.train_dataloader.dataset.mask_values = [255, 0]
    train(plain)
    told = ['--cfg-options', 'test_dataloader.dataset.mask_values=[255,0]']
    expected = score_of('plain.py', 'run/epoch_8.pth', *told)
    assert expected > 0.6  # class 1 is now the ground, which covers most of each image
    assert score_of('plain.py', 'run/epoch_8.pth') == expected == score_of('run/model.safetensors')
    with pytest.raises(SystemExit, match='means label'):
        score_of('plain.py', 'run/epoch_8.pth', told[0], told[1].replace('255,0', '0,255'))


def test_out_never_overwrites_a_users_masks(model_file, shape_folder):
    before = save(Path('masks/synthetic_0003.png'), np.zeros((2, 2), bool)).read_bytes()
    with pytest.raises(SystemExit, match='choose another --out'):
        score_of(model_file, shape_folder, '--out', 'masks')
    assert Path('masks/synthetic_0003.png').read_bytes() == before


def test_a_config_takes_the_number_of_classes_that_training_found(trained, config):
    config.model.decode_head.num_classes = 80
    config.dump('packaged.py')
    assert Predictor(config, trained.checkpoint).classes == ['background', 'foreground']
    assert score_of('packaged.py', trained.checkpoint) == pytest.approx(trained.scores['IoU'])
