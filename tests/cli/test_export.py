import json
import os
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.config import Config
from playwright.sync_api import sync_playwright
from support import REPOSITORY, fused_options, noise_photo, python, save, serve, tiny_config

import mmpca
from mmpca import InputError
from mmpca.cli import main
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import read_photo
from mmpca.engine import onnx_int8
from mmpca.engine.export import write_onnx
from mmpca.engine.int8_check import Example, LossOfIoU
from mmpca.engine.loading import build_model
from mmpca.engine.onnx_backend import open_in_onnxruntime
from mmpca.engine.onnx_frame import add_frame
from mmpca.engine.predictor import Predictor
from mmpca.modelfile.checkpoint import Checkpoint
from mmpca.shape.masks import resize, size_for_long_side
from mmpca.shape.scores import Decoder

STOCK_HEAD = dict(_delete_=True, type='FCNHead', in_channels=32, channels=8, num_classes=3)


@pytest.fixture(scope='module')
def scaling(trained, tmp_path_factory):
    """The trained model with a step that resizes, and its exported file."""
    folder = tmp_path_factory.mktemp('exported')
    config = Config.fromfile(trained.config)
    config.test_dataloader.dataset.pipeline.insert(1, dict(type='ResizeLongSide', size=80))
    config.dump(folder / 'scaling.py')
    file = folder / 'new/é.onnx'
    command = ['export', str(folder / 'scaling.py'), trained.checkpoint, '-o', str(file)]
    main(command)
    model, photo = Predictor(config, trained.checkpoint, 'cpu'), trained.test_pairs[0].photo
    return SimpleNamespace(file=file, command=command, model=model, photo=photo)


@pytest.mark.parametrize('runtime', ['openvino', 'onnxruntime'])
def test_the_file_predicts_as_the_model_does(scaling, runtime):
    exported, photo = mmpca.load(scaling.file, runtime=runtime), read_photo(scaling.photo)
    assert exported.classes == scaling.model.classes
    images = [cv2.resize(photo, size) for size in [(80, 64), (50, 37), (317, 233), (5, 250)]]
    for image, scale in [*((each, None) for each in images), (np.tile(photo, (3, 3, 1)), 'scene')]:
        found, expected = (each.predict(image, scale=scale) for each in (exported, scaling.model))
        assert (found.labels != expected.labels).sum() <= 2
        np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)


def test_the_file_scales_by_itself_and_holds_no_path(scaling):
    assert list(scaling.file.parent.iterdir()) == [scaling.file]
    content = scaling.file.read_bytes()
    assert not [path for path in (sys.prefix, str(REPOSITORY)) if path.encode() in content]
    for size in [(80, 64), (50, 37), (317, 233)]:
        photo = cv2.resize(read_photo(scaling.photo), size)
        batch = {'images': np.stack([photo] * 3)}
        [labels] = onnxruntime.InferenceSession(content).run(None, batch)
        assert labels.dtype == np.uint8 and (labels[2] == scaling.model(photo)).mean() >= 0.998
    with pytest.raises(SystemExit, match='exists'):
        main(scaling.command)


def test_predicting_imports_no_pytorch_or_openmmlab_and_reports_to_nobody(scaling, shape_folder):
    script = f"""
import os, sys, mmpca.cli
for name in 'OPENVINO_TELEMETRY_OPTOUT', 'ORT_DISABLE_TELEMETRY':
    os.environ.pop(name, None)
import mmpca.engine.onnx_backend
assert os.environ['OPENVINO_TELEMETRY_OPTOUT'] == os.environ['ORT_DISABLE_TELEMETRY'] == '1'
assert not {{'openvino', 'onnxruntime'}} & set(sys.modules)
mmpca.cli.main(['predict', {str(scaling.file)!r}, {str(shape_folder / 'images')!r}])
print(*sys.modules)
"""
    modules = set(python('-c', script).split())
    assert 'openvino' in modules and not modules & {'torch', 'mmengine', 'mmcv', 'mmseg', 'onnx'}
    assert len(list(Path('predictions/masks').glob('*.png'))) == 42


def test_a_signal_is_handled_after_two_models_are_freed(scaling):
    script = """
import gc, signal, sys, mmpca
signal.signal(signal.SIGINT, lambda *_: print('handled'))
models = [mmpca.load(sys.argv[1], runtime='openvino') for _ in 'ab']
while models:
    del models[0]
    gc.collect()
signal.raise_signal(signal.SIGINT)
"""
    assert 'handled' in python('-c', script, scaling.file)


@pytest.mark.parametrize(
    'change',
    [
        dict(classes=5),
        dict(classes=['a', 'b', 'c']),
        dict(palette=[[999, 0]]),
        dict(photo_coding=dict(bands=5)),
        dict(long_side=10**6),
        dict(size_divisor='x'),
        dict(test_cfg=dict(mode='slide', crop_size=[0, 0], stride=[0, 0])),
        dict(extra_channels=10**10),
        dict(format_version=3),
    ],
    ids=str,
)
def test_edited_metadata_is_refused_in_one_line(scaling, change):
    model = onnx.load(scaling.file)
    [entry] = [each for each in model.metadata_props if each.key == 'mmpca']
    entry.value = json.dumps(json.loads(entry.value) | change)
    onnx.save(model, 'edited.onnx')
    with pytest.raises(InputError, match=r'^[^\n]*edited\.onnx[^\n]*$'):
        mmpca.load('edited.onnx', runtime='onnxruntime')(scaling.photo)


def test_the_docs_page_cuts_out_the_mask_in_a_browser(scaling):
    packages = Path(os.environ.get('MMPCA_NODE_MODULES', REPOSITORY / 'node_modules'))
    chromium = shutil.which('chromium') or shutil.which('chromium-browser')
    if not (chromium and (packages / 'onnxruntime-web').is_dir()):
        pytest.skip('needs chromium on the PATH, and `npm install onnxruntime-web`')
    [page_text] = re.findall(
        '```html(.*?)```', (REPOSITORY / 'docs/export.md').read_text('utf-8'), re.S
    )
    Path('index.html').write_text(page_text)
    Path('node_modules').symlink_to(packages)
    shutil.copy(scaling.file, 'model.onnx')
    photo = cv2.resize(read_photo(scaling.photo), (130, 97))
    save(Path('photo.jpg'), photo, format='PNG')  # whose pixels every decoder agrees on
    pixels = "document.querySelector('canvas').getContext('2d').getImageData(0, 0, 130, 97).data"
    only_here = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
    with serve('.') as (url, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=chromium,
            args=['--disable-background-networking', only_here],
            chromium_sandbox=os.geteuid() != 0,
        ).new_page()
        page.goto(url)
        # An empty canvas is transparent, and the image is opaque until the mask is drawn.
        alphas = f'[...{pixels}].filter((_, index) => index % 4 == 3)'
        page.wait_for_function(f'new Set({alphas}).size == 2', polling=200, timeout=120_000)
        found = np.reshape(page.evaluate(alphas), (97, 130)) > 0
    assert (found == scaling.model(photo)).mean() >= 0.998


@given(
    size=st.tuples(st.integers(12, 90), st.integers(12, 90)),
    long_side=st.sampled_from([None, 24, 48]),
    bands=st.sampled_from([1, 5]),
)
def test_the_frame_prepares_deep_images_and_resizes_as_predict_does(size, long_side, bands):
    coding = ImageCoding(bands, 'float', [10] * bands, [200] * bands)
    network = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        net (float[n, h, w, c] scaled) => (float[n, c, h, w] scores) {
            scores = Transpose<perm=[0, 3, 1, 2]>(scaled) }""")
    add_frame(network, coding, long_side, Decoder(coding.channels), with_logits=True)
    image = np.random.default_rng(0).uniform(0, 255, (*size, bands)).astype(np.float32)
    image[0, 0] = np.nan
    session = onnxruntime.InferenceSession(network.SerializeToString())
    [[found]] = session.run(['logits'], {'images': image[None]})
    scaled = size_for_long_side(size, long_side) if long_side else size
    planes = coding.encode(image).transpose(2, 0, 1)
    expected = [resize(resize(plane, scaled), size) for plane in planes]
    np.testing.assert_allclose(found, expected, atol=0.3)


@pytest.mark.parametrize(('part', 'basis'), [('', 'by the masks of'), ('images', 'an estimate')])
def test_int8_is_checked_by_the_masks_if_there_are_any(trained, shape_folder, capsys, part, basis):
    main(['export', trained.config, trained.checkpoint, '--int8', str(shape_folder / part)])
    assert re.search(rf'loses at most 0.00\d+ IoU.*{basis}', capsys.readouterr().out)
    weights = onnx.load('model.onnx').graph.initializer
    assert sum(w.data_type == onnx.TensorProto.INT8 and len(w.dims) == 4 for w in weights) > 5
    assert {w.data_type for w in weights if 'conv_seg' in w.name} == {onnx.TensorProto.FLOAT}
    photo, model = trained.test_pairs[0].photo, mmpca.load(trained.checkpoint)
    assert (mmpca.load('model.onnx')(photo) == model(photo)).mean() > 0.98


@pytest.mark.parametrize('has_masks', [True, False])
def test_int8_that_thins_a_small_class_is_passed_over_or_refused(monkeypatch, has_masks):
    def network(third_bias):
        """Each channel of its input is a logit."""
        text = f"""<ir_version: 9, opset_import: ["": 18]>
            net (float[n, h, w, 3] scaled) => (float[n, 3, h, w] scores) {{
                bias = Constant<value_floats=[0.0, 0.0, {third_bias}]>() sum = Add(scaled, bias)
                scores = Transpose<perm=[0, 3, 1, 2]>(sum) }}"""
        onnx.save(onnx.parser.parse_model(text), path := Path(f'{third_bias}.onnx'))
        return path

    labels = np.zeros((200, 200), np.uint8)
    labels[:100], labels[150, :20] = 1, 2
    image = 20 * np.eye(3, dtype=np.float32)[labels]
    image[150, 0, 2] = 10  # the only pixel of 40,000 that `thinning` gets wrong
    exact, thinning, close = map(network, (0.0, -15.0, -1.0))
    examples = [Example(image, labels if has_masks else None)] * 2
    check = LossOfIoU(open_in_onnxruntime(exact.read_bytes()), examples, Decoder(3), 'abc')
    monkeypatch.setattr(onnx_int8, '_candidates', lambda *_: [thinning, close, exact])
    onnx_int8.quantise(exact, Path('int8.onnx'), [], check)
    assert Path('int8.onnx').read_bytes() == close.read_bytes()
    monkeypatch.setattr(onnx_int8, '_candidates', lambda *_: [thinning])
    with pytest.raises(InputError, match=r'may lose 0.0167 IoU.*without --int8'):
        onnx_int8.quantise(exact, Path('int8.onnx'), [], check)


def test_int8_losses_and_gains_that_cancel_by_chance_do_not_pass():
    labels = np.repeat(np.uint8([[0, 1]]), 50, 1)
    logits = [np.linspace(-50, 49, 100)[None, :, None] + shift for shift in (-4.5, 5.5)]
    examples = [Example(each, labels) for each in logits]
    check = LossOfIoU(lambda x: x.transpose(0, 3, 1, 2), examples, Decoder(1), ['background', 'a'])
    assert check.of(lambda x: x.transpose(0, 3, 1, 2)) == 0
    assert check.of(lambda x: x.transpose(0, 3, 1, 2) + 1) > onnx_int8.MOST_LOST


@pytest.mark.parametrize(
    'options',
    [
        fused_options()
        | {'model.decode_head.num_classes': 4}
        | {'model.test_cfg': dict(mode='slide', crop_size=(96, 96), stride=(64, 64), blend=True)},
        {
            'model.decode_head': STOCK_HEAD,
            'model.data_preprocessor': dict(bgr_to_rgb=False, test_cfg=None),
        },
    ],
    ids=['fused, in tiles', 'stock head on BGR, unpadded'],
)
def test_other_models_give_the_same_probabilities(options, tmp_path):
    config = tiny_config('unused', tmp_path, options)
    network = build_model(config, None)
    torch.nn.init.normal_(network.decode_head.conv_seg.weight, std=0.1)
    model = Predictor(config, Checkpoint('random', network.state_dict()), 'cpu')
    write_onnx(model, Path('model.onnx'), logits=True)
    photo = noise_photo((77, 150))
    found, expected = (each.predict(photo) for each in (mmpca.load('model.onnx'), model))
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)
    assert (found.labels == expected.labels).mean() > 0.999
    one_tile = np.ascontiguousarray(photo[:, :90])
    [logits] = onnxruntime.InferenceSession('model.onnx').run(
        ['logits'], {'images': one_tile[None]}
    )
    expected = model.predict(one_tile).probabilities
    np.testing.assert_allclose(torch.tensor(logits[0]).softmax(0), expected, atol=1e-3)


def test_a_network_that_depends_on_its_size_is_refused(tmp_path):
    class Brighter(torch.nn.Module):
        def forward(self, images):
            pooled = torch.nn.functional.avg_pool2d(images, 16)
            return [pooled + (9 if images.shape[2] > 150 else 0)]

    model = Predictor(tiny_config('unused', tmp_path, {'model.decode_head.in_channels': 3}), None)
    model.model.backbone = Brighter()
    torch.nn.init.normal_(model.model.decode_head.conv_seg.weight)
    with pytest.raises(InputError, match='free image size'):
        write_onnx(model, Path('model.onnx'))
