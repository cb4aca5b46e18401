"""The page of `mmpca explain`, in a real browser."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from page_support import MARKUP, screen_place, shown
from PIL import Image
from support import noise_photo, save, tiny_config

import mmpca
from mmpca.cli import main
from mmpca.engine.explanation import explain
from mmpca.engine.loading import build_model
from mmpca.shape import fit_basis

CLASSES = ['background', f'</script>{MARKUP}', '{{ 1 }}']
ASKS_BEFORE_LEAVING = '!dispatchEvent(new Event("beforeunload", {cancelable: true}))'


@pytest.fixture
def explore(open_page):
    def opened(*words, **options):
        main(['explain', *map(str, words), '-o', 'page.html'])
        page = open_page('page.html', **options)
        page.wait_for_selector('#coefficients input')
        return page

    return opened


def saved_mask(page):
    with page.expect_download() as download:
        page.click('#save')
    return Image.open(download.value.path())


def three_classes(grid=None, steps=(), test_cfg=None):
    """A config and a checkpoint whose random weights predict each class somewhere."""
    config = tiny_config('unused', '.', {'model.decode_head': dict(num_classes=3, grid=grid)})
    config.test_dataloader.dataset.pipeline[1:1] = steps
    config.model.test_cfg = test_cfg or dict(mode='whole')
    config.dump('three.py')
    model = build_model(config, None)
    torch.nn.init.normal_(model.decode_head.conv_seg.weight)
    if grid:
        masks = noise_photo((64, 64 * 20)).transpose(2, 0, 1).reshape(-1, 64, 64) > 127
        model.decode_head.basis.adopt(fit_basis(masks, 16, 16, shared=False), 'hook')
    meta = dict(dataset_meta=dict(classes=CLASSES))
    torch.save(dict(state_dict=model.state_dict(), meta=meta), 'three.pth')
    return 'three.py', 'three.pth'


def test_a_drag_changes_its_patch_visibly_and_can_be_undone(explore, trained):
    model, image = Path(trained.config).with_name('model.safetensors'), trained.test_pairs[0].photo
    page, found = explore(model, image), explain(mmpca.load(model), image)
    labels, coefficients = found.prediction.labels, found.patches.coefficients()[0]
    assert labels.any() and np.array_equal(saved_mask(page), labels * 255)
    assert Image.open('page_coefficients.png').width > 100
    layers = ['Image', 'Annotation', 'Prediction', 'Errors', 'Confidence']
    assert page.locator('#layers label').all_inner_texts() == layers

    page.mouse.click(*screen_place(page, 8, 72, (64, 80)))
    assert page.inner_text('#place') == 'Row 1, column 5: most likely background'
    values = [float(text) for text in page.locator('#coefficients output').all_inner_texts()]
    assert values == pytest.approx(coefficients[:, 0, 4], abs=0.01)
    foreground = page.locator('#scores label', has_text='foreground').locator('meter')
    expected = found.prediction.probabilities[1, :16, 64:].mean()
    assert foreground.evaluate('meter => meter.value') == pytest.approx(expected, abs=0.002)

    before, box = shown(page, '#close-up'), page.locator('#coefficients input').first.bounding_box()
    page.mouse.move(box['x'] + box['width'] / 2, box['y'] + box['height'] / 2)
    page.mouse.down()
    page.mouse.move(box['x'] + box['width'], box['y'] + box['height'] / 2, steps=3)
    assert (shown(page, '#close-up') != before).any(2).mean() > 0.08
    page.mouse.up()
    assert 'Prediction: foreground · Errors: extra' in page.inner_text('#pixel')
    assert page.evaluate(ASKS_BEFORE_LEAVING)
    changed = np.array(saved_mask(page)) != labels * 255
    assert changed.sum() == changed[:16, 64:].sum() > 100
    assert not page.evaluate(ASKS_BEFORE_LEAVING)

    page.click('#reset')
    page.click('#undo')
    assert np.array_equal(np.array(saved_mask(page)) != labels * 255, changed)
    page.keyboard.press('Control+z')
    assert np.array_equal(shown(page, '#close-up'), before) and page.is_disabled('#undo')

    page.locator('#keep').fill('2')
    coefficients = torch.from_numpy(coefficients * (np.arange(16) < 2)[:, None, None])
    truncated = (trained.head.basis.decode(coefficients, (64, 80)) > 0.5).numpy()
    assert (
        np.mean((np.array(saved_mask(page)) > 0) != truncated)
        < 0.001
        < np.mean(truncated != labels)
    )


RESIZE = [dict(type='ResizeLongSide', size=64)]
TILES = dict(mode='slide', crop_size=(64, 64), stride=(32, 32), blend=True)


@pytest.mark.parametrize(
    ('size', 'options'),
    [
        ((150, 233), dict(steps=RESIZE)),
        ((41, 29), dict(steps=RESIZE)),
        ((64, 64), dict(grid=4)),
        ((100, 150), dict(test_cfg=TILES)),
    ],
    ids=['shrunk', 'enlarged', 'grid', 'tiled'],
)
def test_the_saved_mask_is_that_of_predict_but_for_the_edits(explore, size, options):
    model, image = three_classes(**options), save(Path(f'{MARKUP}.png'), noise_photo(size))
    page = explore(*model, image, width=400)
    main(['predict', *model, str(image), '--outputs', 'masks'])
    expected, saved = Image.open(next(Path('predictions/masks').glob('*.png'))), saved_mask(page)
    assert saved.mode == expected.mode and saved.getpalette()[:9] == expected.getpalette()[:9]
    assert len(np.unique(expected)) == 3 and np.array_equal(saved, expected)
    assert page.title() == page.inner_text('h1') == image.name and not page.locator('img').count()
    assert sorted(page.locator('#scores label > span').all_text_contents()) == sorted(CLASSES)
    assert page.evaluate('document.documentElement.scrollWidth') <= 400

    y, x = np.argwhere(np.array(expected) != 2)[-50]
    page.mouse.click(*screen_place(page, y, x, size))
    page.locator('#scores label', has_text=CLASSES[2]).click()
    page.locator('#coefficients input').first.press('End')
    edited = np.array(saved_mask(page))
    rows, columns = np.nonzero(edited != np.array(expected))
    reach = 17 * max(size) / 64 if 'steps' in options else 16
    assert max(abs(rows - y).max(), abs(columns - x).max()) < reach
    assert np.mean(edited[rows, columns] == 2) > 0.7


def test_a_large_image_keeps_a_part_to_edit_and_names_the_command_for_others(explore, monkeypatch):
    monkeypatch.setattr('mmpca.visualization.explorer.MAX_COEFFICIENTS', 3 * 16 * 9)
    image = save(Path('two  spaces.png'), noise_photo((160, 160)))
    page = explore(*three_classes(), image, '--at', 150, 150)
    assert page.inner_text('#place').startswith('Row 10, column 10')
    before = np.array(saved_mask(page))
    page.locator('#coefficients input').first.press('Home')
    changed = np.array(saved_mask(page)) != before
    assert changed.sum() == changed[144:, 144:].sum() > 0
    page.mouse.click(*screen_place(page, 5, 20, (160, 160)))
    command = shlex.split(page.inner_text('#elsewhere code'))
    Path('elsewhere').mkdir()
    monkeypatch.chdir('elsewhere')
    main(command[1:])
    assert Path('two  spaces_at_20_5.html').is_file()


def test_what_cannot_be_shown_is_refused(trained, shape_folder):
    image = shutil.copy(trained.test_pairs[0].photo, 'copy.jpg')
    command = ['explain', trained.config, trained.checkpoint, image]
    with pytest.raises(SystemExit, match='80×64'):
        main([*command, '--at', '80', '0'])
    with pytest.raises(SystemExit, match='no annotation of copy'):
        main([*command, '--data', str(shape_folder)])
    head = dict(_delete_=True, type='FCNHead', in_channels=32, channels=8, num_classes=3)
    config = tiny_config('unused', '.', {'model.decode_head': head})
    config.dump('fcn.py')
    torch.save(build_model(config, None).state_dict(), 'fcn.pth')
    with pytest.raises(SystemExit, match='no coefficients'):
        main(['explain', 'fcn.py', 'fcn.pth', image])
