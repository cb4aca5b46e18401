"""`mmpca.load` and `predict`."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmseg.apis import inference_model, init_model
from PIL import Image

import mmpca
from mmpca import InputError
from mmpca.engine.predictor import Predictor, open_predictor

RELEASED = Path(__file__).parents[1] / 'released' / '0.1.0'


@pytest.fixture(scope='module')
def model(trained):
    with warnings.catch_warnings():
        warnings.simplefilter('error', UserWarning)
        return mmpca.load(Path(trained.checkpoint).with_name('model.safetensors'), 'cpu')


def test_each_form_of_an_image_gives_mmsegs_result(model, trained):
    path = trained.test_pairs[0].photo
    stock = inference_model(init_model(trained.config, trained.checkpoint, 'cpu'), str(path))
    picture = Image.open(path)
    rgb, rgba = np.array(picture), picture.convert('RGBA')
    tags = Image.Exif()
    tags[0x0112] = 6
    picture.transpose(Image.Transpose.ROTATE_90).save('turned.png', exif=tags)
    forms = [path, str(path), picture, rgba, Image.open('turned.png'), rgb, np.array(rgba)]
    forms += [rgb / 255, np.float32(np.array(rgba) / 255), rgb.astype(int), np.asfortranarray(rgb)]
    for result in model.predict(forms):
        assert result.labels.dtype == np.uint8
        assert np.array_equal(result.labels, stock.pred_sem_seg.data[0])
    np.testing.assert_allclose(result.probabilities, stock.seg_logits.data.softmax(0), atol=1e-3)
    assert not np.array_equal(model(rgb[:, :, ::-1]), result.labels)
    assert model.predict([]) == []


def test_grey_is_the_same_in_any_form(model, trained):
    grey = Image.open(trained.test_pairs[0].photo).convert('L')
    forms = [grey.convert('RGB'), grey, np.array(grey), np.array(grey)[:, :, None] / 255]
    first, *others = model.predict([*forms, grey.convert('LA'), np.array(grey.convert('LA'))])
    for other in others:
        np.testing.assert_allclose(other.probabilities, first.probabilities, atol=1e-5)


@pytest.mark.parametrize(
    ('image', 'message'),
    [
        (np.full((8, 8, 3), 200.0), 'floats from 0 to 1'),
        (np.full((8, 8, 3), np.nan), 'floats from 0 to 1'),
        (np.zeros((3, 40, 40), np.uint8), 'channels last'),
        (np.zeros((2, 8, 8, 3), np.uint8), 'as a list'),
        (np.zeros((8, 8, 6), np.uint8), '6 channels'),
        (torch.zeros(8, 8, 3), 'not Tensor'),
        ('absent.jpg', r'absent\.jpg'),
    ],
)
def test_what_is_no_image_is_refused_with_the_fix(model, image, message):
    with pytest.raises(InputError, match=message):
        model.predict(image)


def test_an_instance_model_gives_objects_labels_and_probabilities():
    from mmpca.cli import main

    # Upper-case keys, as in some of MMDet's own checkpoints.
    joined = torch.load(RELEASED / 'two_step.pth')
    for step in ('detector', 'segmentor'):
        weights = {
            name.removeprefix(f'{step}.'): tensor
            for name, tensor in joined['state_dict'].items()
            if name.startswith(step)
        }
        meta = dict(dataset_meta=dict(CLASSES=('disc', 'square')))
        torch.save(dict(meta=meta, state_dict=weights), f'{step}.pth')
    as_released = ['--cfg-options', 'model.margin=0']
    main(['join', str(RELEASED / 'two_step.py'), 'detector.pth', 'segmentor.pth', *as_released])
    model = mmpca.load('model.safetensors', 'cpu')
    result = model.predict(Image.open(RELEASED / 'scene.png'))
    assert model.classes == ['background', 'disc', 'square']
    assert {each['class'] for each in result.instances} == {'disc', 'square'}
    assert (result.labels != Image.open(RELEASED / 'expected/two_step.png')).mean() < 0.02
    assert np.array_equal(result.probabilities.argmax(0), result.labels)
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-6)


def test_a_config_with_no_precision_hook_predicts_in_float32_as_it_tests(trained, monkeypatch):
    monkeypatch.setattr('mmpca.utils.precision.best_dtype', lambda device: torch.bfloat16)
    config = Config.fromfile(trained.config)
    del config.default_hooks['precision']
    assert Predictor(config, trained.checkpoint).model.autocast_dtype == torch.float32
    config.custom_hooks = [dict(type='PrecisionHook')]
    assert Predictor(config, trained.checkpoint).model.autocast_dtype == torch.bfloat16


def test_a_detectors_score_threshold_takes_effect_in_both_directions():
    def scores(**changes):
        model = open_predictor(
            RELEASED / 'mask_head.py', RELEASED / 'mask_head.pth', 'cpu', changes
        )
        return [each['score'] for each in model.predict(RELEASED / 'scene.png').instances]

    key, usual = 'model.test_cfg.rcnn.score_thr', scores()
    assert min(scores(**{key: 0.001})) < 0.5 <= min(usual)
    assert len(scores(**{key: min(usual) + 1e-3})) == len(usual) - 1


def test_a_stack_is_not_taken_for_the_channels_of_one_image(model):
    pages = [Image.new('L', (40, 30), value) for value in (10, 100, 200)]
    pages[0].save('stack.tif', save_all=True, append_images=pages[1:])
    with pytest.raises(InputError, match='stack of 3 slices'):
        model.predict('stack.tif')
