"""The report and its viewer, in a real browser."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from mmengine.config import Config
from page_support import MARKUP, pixels_of, screen_place, shown
from PIL import Image
from support import noise_photo, train

import mmpca
from mmpca.cli import main
from mmpca.evaluation.class_scores import ClassScores
from mmpca.evaluation.headline import Headline
from mmpca.utils.choices import Choice
from mmpca.visualization.layers import Legend, ObjectMaps
from mmpca.visualization.report import Report
from mmpca.visualization.scenes import Scene, cards_of

CRACKS = Legend(['background', 'crack'])


def blue_in(pixels):
    return pixels[..., 2] - pixels[..., 0] > 60


def test_a_test_reports_its_scores_and_its_worst_images(
    open_page, trained, shape_folder, monkeypatch
):
    shutil.copy(Path(trained.config).with_name('model.safetensors'), 'my  model.safetensors')
    result = mmpca.test('my  model.safetensors', shutil.copytree(shape_folder, 'my  data'))
    page = open_page(result.report)
    assert page.inner_text('#headline') == f'{result.headline} {result.headline.meaning}'
    assert f'{result.headline.value:.3f}' == page.inner_text(
        '#classes tr:last-child td:nth-of-type(2)'
    )
    others = page.locator('#other-scores dd').all_inner_texts()
    assert len(others) == len(result.scores) - 1 and all(others)
    lowest = sorted(result.test.findings.per_image, key=lambda image: image.scores['IoU'])[:6]
    assert page.locator('#worst h3').all_inner_texts() == [Path(i.path).name for i in lowest]

    page.locator('.panels button', has_text='Errors').first.click()
    page.wait_for_selector('#layers label:has(:checked):text("Errors")')
    page.click('#next')
    page.wait_for_selector(f'#scene-name:text("{Path(lowest[1].path).name}")')
    y, x = np.argwhere(mmpca.load('my  model.safetensors')(lowest[1].path))[0]
    page.mouse.move(*screen_place(page, y, x, (64, 80)))
    assert f'x {x}, y {y} ·' in page.inner_text('#pixel')
    assert 'Prediction: foreground' in page.inner_text('#pixel')
    page.keyboard.press('Escape')

    command = shlex.split(page.locator('.command code').first.inner_text())
    monkeypatch.chdir('my  data')
    main(command[1:])
    assert '"name": "Annotation"' in Path(f'{Path(lowest[0].path).stem}.html').read_text('utf-8')


def test_a_planned_run_lists_its_suspect_annotations(open_page, trained, shape_folder):
    spoilt = mmpca.read_data(shutil.copytree(shape_folder, 'data')).train[4]
    Image.fromarray(0 * spoilt.labels()).save(spoilt.annotation_file)
    config = Config.fromfile(trained.config)
    config.update(work_dir='run', load_from=trained.checkpoint, param_scheduler=None)
    config.train_cfg.max_epochs, config.optim_wrapper.optimizer.lr = 1, 0
    config.train_dataloader.dataset.data_root = config.test_dataloader.dataset.data_root = 'data'
    config.custom_hooks = [dict(type='ReportHook', test_after_training=True)]
    config.plan_choices = [dict(topic='Scale', value='Native. Really', reason='It is small.')]
    train(config)
    page = open_page('run/report.html')
    assert page.locator('#suspects h3').first.inner_text() == f'{spoilt.path.name}: missing object'
    assert page.locator('#plan > *').all_inner_texts() == ['Scale', 'Native. Really. It is small.']
    assert page.locator('#curves polyline').count() == 1


def test_a_thin_crack_in_a_large_image_shows_at_every_zoom(open_page):
    truth = np.zeros((2000, 3000), np.uint8)
    truth[:, 1501] = 1
    scene = Scene(MARKUP, np.full((20, 30, 3), 99, np.uint8), CRACKS.layers(truth, 0 * truth, None))
    Report('run', worst=cards_of([scene], 10)).write(Path('report.html'))
    page = open_page('report.html')
    errors = page.locator('.panels button', has_text='Errors')
    assert blue_in(pixels_of(errors.locator('img').get_attribute('src'))).any(1).all()
    errors.click()
    page.wait_for_selector('#legend :text("missed")')
    assert page.inner_text('#scene-name') == MARKUP
    assert blue_in(shown(page)).any(1).mean() > 0.9
    for _ in range(7):
        page.keyboard.press('+')
    columns, zoom = blue_in(shown(page)).all(0), float(page.inner_text('#zoom')[:-1]) / 100
    assert zoom > 30 and columns.sum() == pytest.approx(zoom, abs=1)
    page.mouse.move(400, 400)
    page.mouse.down()
    page.mouse.move(500, 400)
    assert blue_in(shown(page)).all(0).argmax() == columns.argmax() + 100


def test_an_image_that_cannot_be_compressed_is_reduced_but_for_its_errors():
    image = noise_photo((900, 960))
    truth, predicted = image[..., 0] % 2, image[..., 0] % 2
    predicted[800:820, 100:120] ^= 1
    [card] = cards_of([Scene('noise', image, CRACKS.layers(truth, predicted, None))], 1, 250_000)
    assert card.nbytes < 260_000
    whole, detail = card.scene['parts']
    assert whole['planes'][0]['step'] > 1 == detail['planes'][0]['step']
    assert pixels_of(detail['image']).shape[:2] == (detail['height'], detail['width'])
    assert (
        0 <= 810 - detail['top'] < detail['height'] and 0 <= 110 - detail['left'] < detail['width']
    )


def test_nothing_is_cut_off_on_a_phone_or_on_paper(open_page):
    names = ['background', '横断歩道', MARKUP, *(f'a rather long name {n}' for n in range(32))]
    classes = ClassScores(names, np.random.default_rng(0).integers(0, 9, (35, 35)) ** 6)
    choices = [Choice('Normalisation', 'That of ImageNet', 'A long reason. ' * 20)]
    colours = Legend(names).colours
    Report('run', classes=classes, colours=colours, choices=choices).write(Path('report.html'))
    page = open_page('report.html', width=360)
    assert page.locator('#classes tbody th').all_inner_texts() == names
    assert page.evaluate('document.documentElement.scrollWidth') <= 360
    assert page.eval_on_selector('#plan dd', 'each => each.getBoundingClientRect().right') <= 360
    style = '(each, name) => getComputedStyle(each)[name]'
    assert page.eval_on_selector('#confusion thead span', style, 'transform') == 'none'
    page.set_viewport_size(dict(width=700, height=1000))
    page.emulate_media(media='print')
    assert page.eval_on_selector('#confusion', 'each => each.getBoundingClientRect().right') <= 700
    assert page.eval_on_selector('.swatch', style, 'printColorAdjust') == 'exact'


def test_more_steps_are_advised_only_for_a_class_with_enough_pixels():
    confusion = np.array([[8999, 0, 0], [1000, 0, 0], [1, 0, 0]])
    Report('run', classes=ClassScores(['land', 'road', 'speck'], confusion)).write(Path('a.html'))
    page = Path('a.html').read_text('utf-8')
    assert 'never predicts: road. Train for more steps' in page and page.count('more steps') == 1
    assert 'never predicts: speck (0.01%). That is a tiny share' in page


def test_merged_objects_show_although_every_pixel_is_right():
    true = np.repeat([[1] * 5 + [2] * 5], 6, 0)
    mask = np.ones((6, 10), np.uint8)
    maps = ObjectMaps(true, mask, dict(missed=[], extra=[], merged=[0, 1], split=[]))
    *_, errors, objects, outlines = CRACKS.layers(mask, mask, None, maps)
    assert not errors.shown and [entry.name for entry in objects.shown] == ['merged']
    assert np.flatnonzero(objects.values[0] == 0).tolist() == [4]
    assert np.flatnonzero(outlines.values.all(0)).tolist() == [4, 5]
    Report('run', object_errors=dict(missed=0, merged=2)).write(Path('a.html'))
    assert '<dt>2 merged</dt>' in Path('a.html').read_text('utf-8')


def test_no_score_leads_where_the_masks_hold_no_object():
    classes = ClassScores(CRACKS.classes, np.array([[9, 0], [0, 0]]))
    Report('run', scores=[Headline('IoU', 1, '')], classes=classes).write(Path('a.html'))
    page = Path('a.html').read_text('utf-8')
    assert 'hold no object' in page and 'id="headline"' not in page
