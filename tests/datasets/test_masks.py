"""Masks and photos as people really save them."""

import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from support import noise_photo, real_data, save, shapes

from mmpca import InputError, read_data
from mmpca.datasets import MaskFolderDataset
from mmpca.datasets.image_coding import ImageCoding
from mmpca.datasets.images import read_photo
from mmpca.datasets.pages import turn_upright
from mmpca.shape import iou

SIZE = (96, 128)
PIPELINE = [dict(type='LoadImageFromFile'), dict(type='LoadMask')]


def palette_image(indices, colours):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(np.uint8(colours).tobytes())
    return image


def painted(mask, colour):
    return np.uint8(mask[:, :, None] * np.array(colour))


def blurred(mask):
    return cv2.GaussianBlur(np.uint8(mask * 255), (0, 0), 0.8)


# Each is a suffix, a way to store a boolean mask, and the least IoU that it can keep.
FORMATS = {
    '0/1': ('png', np.uint8, 1),
    '0/255': ('png', lambda m: np.uint8(m * 255), 1),
    '0/100': ('png', lambda m: np.uint8(m * 100), 1),
    '1-bit': ('png', lambda m: m, 1),
    'palette': ('png', lambda m: palette_image(m, [(0, 0, 0), (128, 0, 0)]), 1),
    'palette, white first': ('png', lambda m: palette_image(~m, [(255,) * 3, (0,) * 3]), 1),
    'palette, coloured ground': (
        'png',
        lambda m: palette_image(m, [(68, 1, 84), (253, 231, 37)]),
        1,
    ),
    '16-bit 0/1': ('png', np.uint16, 1),
    '16-bit 0/255': ('png', lambda m: np.uint16(m * 255), 1),
    '16-bit 0/65535': ('png', lambda m: np.uint16(m * 65535), 1),
    'RGB': ('png', lambda m: painted(m, (255, 255, 255)), 1),
    'RGB 0/1': ('png', lambda m: painted(m, (1, 1, 1)), 1),
    'blue on black': ('png', lambda m: painted(m, (0, 0, 200)), 1),
    'opaque RGBA': (
        'png',
        lambda m: np.dstack([painted(m, (255,) * 3), np.full(SIZE, 255, 'B')]),
        1,
    ),
    'cut-out': ('png', lambda m: np.dstack([noise_photo(SIZE), np.uint8(m * 255)]), 1),
    'black on clear': ('png', lambda m: painted(m, (0, 0, 0, 255)), 1),
    'grey and alpha': ('png', lambda m: painted(m, (90, 255)), 1),
    'soft cut-out': ('png', lambda m: np.dstack([noise_photo(SIZE), blurred(m)]), 0.98),
    'JPEG': ('jpg', lambda m: np.uint8(m * 255), 0.995),
    'red JPEG': ('jpg', lambda m: painted(m, (255, 0, 0)), 0.95),
    'anti-aliased': ('png', blurred, 0.98),
    'anti-aliased green': ('png', lambda m: painted(blurred(m) / 255, (30, 200, 60)), 0.98),
    'TIFF': ('TIF', lambda m: np.uint8(m * 255), 1),
    'float TIFF': ('tiff', np.float32, 1),
    'BMP': ('bmp', lambda m: m, 1),
    'GIF': ('gif', lambda m: np.uint8(m * 255), 1),
    'twice the size': ('png', lambda m: m.repeat(2, 0).repeat(2, 1), 1),
}


def folder_of(root, masks, suffix='png', **options):
    """All in the training split."""
    for index, mask in enumerate(masks):
        save(root / f'images/{index}.jpg', noise_photo(SIZE))
        save(root / f'masks/{index}.{suffix}', mask, **options)
    (root / 'test.txt').touch()
    return root


def labels_in(root, **options):
    dataset = MaskFolderDataset(str(root), pipeline=PIPELINE, **options)
    return [dataset[index]['gt_seg_map'] for index in range(len(dataset))], dataset


@pytest.mark.parametrize('name', FORMATS)
def test_every_way_to_save_a_binary_mask_gives_the_same_labels(name, tmp_path):
    suffix, store, least = FORMATS[name]
    masks = [*shapes(3, SIZE), np.zeros(SIZE, bool), np.ones(SIZE, bool)]
    if name in ('black on clear', 'grey and alpha'):
        masks.pop()  # one flat opaque colour is no cut-out
    found, dataset = labels_in(folder_of(tmp_path, map(store, masks), suffix))
    assert len(dataset.metainfo['classes']) == 2
    for labels, mask in zip(found, masks, strict=True):
        assert labels.max() <= 1 and iou(labels == 1, mask) >= least


@given(seed=st.integers(0, 1000), quality=st.integers(30, 100), resaved=st.booleans())
def test_jpeg_ringing_is_never_taken_for_classes(tmp_path_factory, seed, quality, resaved):
    root, [mask] = tmp_path_factory.mktemp('ringing'), shapes(1, SIZE, seed)
    path = folder_of(root, [np.uint8(mask * 255)], 'jpg', quality=quality) / 'masks/0.jpg'
    if resaved:
        save(path.with_suffix('.png'), np.array(Image.open(path)))
        path.unlink()
    assert iou(labels_in(root)[0][0] == 1, mask) > 0.99


def test_formats_that_look_alike_can_be_mixed(tmp_path):
    masks = shapes(5, SIZE)
    names = ['0/255', '1-bit', '16-bit 0/65535', 'RGB', 'cut-out']
    folder_of(tmp_path, [FORMATS[name][1](mask) for name, mask in zip(names, masks, strict=True)])
    assert np.array_equal(labels_in(tmp_path)[0], masks)


def three_classes():
    masks = np.uint8(shapes(3, SIZE)) * np.uint8([1, 2, 0])[:, None, None]
    masks[:, :3] = 255
    return masks


@pytest.mark.parametrize(
    'store', [np.uint8, np.uint16, lambda m: palette_image(m, noise_photo((1, 256)))]
)
def test_255_is_ignored_among_class_numbers_even_in_a_file_with_nothing_else(store, tmp_path):
    found, dataset = labels_in(folder_of(tmp_path, map(store, three_classes())))
    assert np.array_equal(found, three_classes())
    assert len(dataset.metainfo['classes']) == 3


def test_thin_classes_are_not_taken_for_blur(tmp_path):
    lines = np.zeros(SIZE, np.uint8)
    lines[10:60:10] = np.arange(1, 6)[:, None]
    assert np.array_equal(labels_in(folder_of(tmp_path, [lines]))[0], [lines])


def test_the_test_split_takes_its_meaning_from_the_whole_set(tmp_path):
    (folder_of(tmp_path, three_classes()) / 'test.txt').write_text('2')
    assert np.array_equal(labels_in(tmp_path, split='test')[0], three_classes()[2:])


def test_reduce_zero_label_and_another_ignore_value(tmp_path):
    stored = np.uint8(np.arange(128) % 5 * np.ones((96, 1)))
    found, dataset = labels_in(
        folder_of(tmp_path, [stored]), reduce_zero_label=True, ignore_index=4
    )
    assert found[0][0, :5].tolist() == [255, 0, 1, 2, 255]
    assert len(dataset.metainfo['classes']) == 3


def regions(*values):
    """Vertical bands, one for each value or colour."""
    return np.uint8(values)[np.arange(128) * len(values) // 128][None].repeat(96, 0)


RED, GREEN, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 0)


@pytest.mark.parametrize(
    ('masks', 'found', 'mask_values', 'expected'),
    [
        ([regions(0, 1), regions(0, 255)], '0, 255.*0, 1', 'nonzero', regions(0, 1)),
        ([regions(0, 128, 255)], '0, 128, 255', [0, 128, 255], regions(0, 1, 2)),
        ([regions(0, 200), regions(0, 255)], '0, 200', [0, 200, 255], regions(0, 2)),
    ],
)
def test_ambiguous_values_stop_until_an_option_settles_them(
    tmp_path, masks, found, mask_values, expected
):
    folder_of(tmp_path, masks)
    with pytest.raises(InputError, match=rf'\d\.png holds.*{found}.*mask_values'):
        labels_in(tmp_path)
    assert np.array_equal(labels_in(tmp_path, mask_values=mask_values)[0][-1], expected)


@pytest.mark.parametrize(
    ('masks', 'suffix', 'options', 'message'),
    [
        ([regions(0)], 'png', {}, 'Every training mask.*is empty'),
        ([regions(0, 255)], 'png', dict(mask_values='ids'), 'is empty'),
        ([regions(0, 1)], 'jpg', {}, r'0\.jpg holds'),
        ([regions(0, 128, 255)], 'jpg', {}, r'0\.jpg holds'),
        ([regions(BLACK, RED, (255, 50, 0))], 'jpg', {}, r'0\.jpg holds'),
        ([noise_photo(SIZE)], 'png', {}, r'0\.png holds'),
        (
            [regions(0, 5, 9)],
            'png',
            dict(mask_values=[0, 5]),
            'holds 9, which mask_values does not',
        ),
        ([regions(0, 1, 2)], 'png', dict(metainfo=dict(classes='ab')), '3 classes.*2 are named'),
        ([regions(0, 1)[:90]], 'png', {}, r'0\.png is 128×90.*128×96.*check_aspect'),
    ],
)
def test_masks_that_would_mislead_training_stop_it(tmp_path, masks, suffix, options, message):
    with pytest.raises(InputError, match=message):
        labels_in(folder_of(tmp_path, masks, suffix), **options)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize('orientation', range(2, 9))
@pytest.mark.parametrize('frame', ['upright', 'stored', 'tagged'])
def test_masks_line_up_with_a_photo_that_exif_turns(tmp_path, orientation, frame):
    [stored] = shapes(1, SIZE)
    folder_of(tmp_path, [stored], exif=exif(orientation if frame == 'tagged' else 1))
    photo = save(tmp_path / 'images/0.jpg', painted(stored, (255,) * 3), exif=exif(orientation))
    upright = np.array(ImageOps.exif_transpose(Image.open(photo)))[:, :, 0] > 127
    assert np.array_equal(turn_upright(stored, orientation), upright)
    if frame == 'upright':
        save(tmp_path / 'masks/0.png', upright)
    options = {}
    if orientation < 5 and frame != 'tagged':
        with pytest.raises(InputError, match=r'either way up.*mask_frame'):
            labels_in(tmp_path)
        options = dict(mask_frame=frame)
    sample = labels_in(tmp_path, **options)[1][0]
    assert np.array_equal(sample['gt_seg_map'], upright)
    assert np.array_equal(sample['img'][:, :, 0] > 127, upright)


@pytest.mark.parametrize(
    ('mode', 'suffix'),
    [
        ('L', 'jpg'),
        ('RGBA', 'png'),
        ('CMYK', 'jpg'),
        ('CMYK', 'tif'),
        ('I;16', 'png'),
        ('I;16', 'tif'),
        ('P', 'png'),
    ],
)
def test_photos_in_any_mode_read_as_8_bit_colour(tmp_path, mode, suffix):
    expected = (
        regions((200, 40, 40), (20, 90, 160))
        if mode in ('RGBA', 'CMYK')
        else regions((51,) * 3, (204,) * 3)
    )
    image = (
        Image.fromarray(np.uint16(expected[:, :, 0]) * 257)
        if mode == 'I;16'
        else Image.fromarray(expected).convert(mode)
    )
    path = save(tmp_path / f'é 1.{suffix}', image)
    assert np.abs(ImageCoding().preview(read_photo(path)) - expected.astype(int)).mean() < 2


ORANGE, WHITE = (255, 50, 0), (255, 255, 255)


@pytest.mark.parametrize(
    ('masks', 'classes', 'last'),
    [
        ([regions(BLACK, RED, GREEN)], ['background', '#00FF00', '#FF0000'], (0, 2, 1)),
        ([regions(BLACK, RED, ORANGE)], ['background', '#FF0000', '#FF3200'], (0, 1, 2)),
        (
            [regions(BLACK, RED), regions(BLACK, (255, 20, 0))],
            ['background', '#FF0000', '#FF1400'],
            (0, 2),
        ),
        (
            [
                palette_image(regions(0, 1), [BLACK, RED]),
                palette_image(regions(0, 1), [BLACK, GREEN]),
            ],
            ['background', '#00FF00', '#FF0000'],
            (0, 1),
        ),
        (
            [regions(GREEN, BLACK), palette_image(regions(0, 1, 2), [RED, GREEN, BLACK])],
            ['background', '#00FF00', '#FF0000'],
            (2, 1, 0),
        ),
        (
            [palette_image(regions(0, 1, 2), [BLACK, RED, GREEN])],
            ['background', '#FF0000', '#00FF00'],
            (0, 1, 2),
        ),
        (
            [regions(WHITE, RED, WHITE, BLACK, WHITE)],
            ['background', '#000000', '#FF0000'],
            (0, 2, 0, 1, 0),
        ),
        (
            [regions((0, 0, 0, 0), (*RED, 255), (*BLACK, 255))],
            ['background', '#000000', '#FF0000'],
            (0, 2, 1),
        ),
        (
            [regions((0, 0, 0, 0), (*RED, 255)), regions((0, 0, 0, 0), (*GREEN, 255))],
            ['background', '#00FF00', '#FF0000'],
            (0, 1),
        ),
        ([regions(0, 85, 170, 255)], ['background', '#555555', '#AAAAAA', '#FFFFFF'], (0, 1, 2, 3)),
        (
            [regions(0, 1, 2) * np.uint16(100) + regions(0, 1, 1) * np.uint16(200)],
            ['background', 'value_300', 'value_400'],
            (0, 1, 2),
        ),
    ],
)
def test_each_colour_is_a_class_named_by_it(tmp_path, masks, classes, last):
    found, dataset = labels_in(folder_of(tmp_path, masks))
    assert dataset.metainfo['classes'] == classes
    assert np.array_equal(found[-1], regions(*last))


def test_a_colour_can_be_ignored(tmp_path):
    found, dataset = labels_in(
        folder_of(tmp_path, [regions(BLACK, RED, GREEN)]), ignore_index='#00ff00'
    )
    assert np.array_equal(found[0], regions(0, 1, 255))
    assert dataset.metainfo['classes'] == ['background', '#FF0000']


def test_minus_one_is_ignored(tmp_path):
    folder_of(tmp_path, [regions(0, 1, 2, 3).astype(np.int32) - 1], 'tif')
    assert np.array_equal(labels_in(tmp_path)[0][0], regions(255, 0, 1, 2))


def test_names_for_colours_need_their_order(tmp_path):
    folder_of(tmp_path, [regions(BLACK, RED, GREEN)])
    names = dict(classes=['ground', 'red', 'green'])
    with pytest.raises(InputError, match='which of ground, red, green'):
        labels_in(tmp_path, metainfo=names)
    found, dataset = labels_in(tmp_path, metainfo=names, mask_values=[BLACK, RED, GREEN])
    assert np.array_equal(dataset.metainfo['palette'], [BLACK, RED, GREEN])
    assert np.array_equal(found[0], regions(0, 1, 2))


@pytest.mark.parametrize(
    ('suffix', 'options'), [('png', {}), ('jpg', dict(mask_values=[BLACK, GREEN, RED]))]
)
def test_blends_between_colours_are_ignored_and_never_classes(tmp_path, suffix, options):
    truth = np.uint8(shapes(1, SIZE)[0]) * regions(1, 2)
    mask = cv2.GaussianBlur(np.uint8([BLACK, GREEN, RED])[truth], (0, 0), 0.6)
    [labels], dataset = labels_in(folder_of(tmp_path, [mask], suffix), **options)
    assert len(dataset.metainfo['classes']) == 3
    assert np.array_equal(labels[labels != 255], truth[labels != 255])
    assert 0 < (labels == 255).mean() < 0.15


@pytest.mark.parametrize('suffix', ['png', 'jpg'])
def test_which_side_of_a_mostly_white_mask_is_the_object_is_asked(tmp_path, suffix):
    masks = [*shapes(3, SIZE), np.zeros(SIZE, bool)]
    folder_of(tmp_path, [np.uint8(~m * 255) for m in masks], suffix)
    with pytest.raises(InputError, match=r"which side.*'binary' if white.*'inverted' if black"):
        labels_in(tmp_path)
    assert np.mean(np.equal(labels_in(tmp_path, mask_values='inverted')[0], masks)) > 0.999
    assert labels_in(tmp_path, mask_values='binary')[0][-1].all()


@pytest.mark.parametrize('colour', [(1, 1, 1), (255, 255, 255), (65535,) * 3, (0, 0, 65535)])
def test_a_16_bit_rgb_mask_keeps_its_object(tmp_path, colour):
    [mask] = shapes(1, SIZE)
    cv2.imwrite(
        str(folder_of(tmp_path, [mask]) / 'masks/0.png'), np.uint16(mask[:, :, None] * colour)
    )
    assert np.array_equal(labels_in(tmp_path)[0][0], mask)


def people(count):
    ids = np.zeros(SIZE, np.uint8)
    for number in range(count):
        ids[20:70, 4 + 15 * number : 14 + 15 * number] = number + 1
    return ids


def test_instance_ids_are_one_class(tmp_path):
    found, dataset = labels_in(folder_of(tmp_path, map(people, (1, 3, 8, 2))))
    assert dataset.metainfo['classes'] == ['background', 'foreground']
    assert np.array_equal(found[2], people(8) > 0)
    assert len(labels_in(tmp_path, mask_values='ids')[1].metainfo['classes']) == 9


def test_a_few_values_that_count_from_one_could_be_either(tmp_path):
    folder_of(tmp_path, map(people, (1, 3, 2)))
    with pytest.raises(InputError, match='class numbers or instance ids'):
        labels_in(tmp_path)
    assert labels_in(tmp_path, mask_values='instances')[0][1].max() == 1
    assert labels_in(tmp_path, metainfo=dict(classes=list('abcd')))[0][1].max() == 3


def test_an_image_cannot_be_its_own_mask(tmp_path):
    [mask] = shapes(1, SIZE)
    for folder in ('images', 'masks'):
        save(tmp_path / folder / 'a.png', mask)
    with pytest.raises(InputError, match='same file as the image'):
        labels_in(tmp_path)
    with pytest.raises(InputError, match='no annotations'):
        labels_in(tmp_path, photo_folder='masks', mask_folder='masks')


def test_real_camvid_needs_only_its_void_value():
    root = str(real_data('camvid11'))
    dataset = MaskFolderDataset(
        root, 'test', mask_folder='annotations', ignore_index=11, pipeline=PIPELINE
    )
    assert (len(dataset), len(dataset.metainfo['classes'])) == (101, 11)
    assert 255 in dataset[0]['gt_seg_map'] and 11 not in dataset[0]['gt_seg_map']


def test_real_nuclei_are_instance_ids_with_no_warning(tmp_path):
    source = real_data('nuclei')
    for kind in ('images', 'masks'):
        (tmp_path / kind).mkdir()
        for path in sorted((source / kind).iterdir())[:20]:
            (tmp_path / kind / path.name).write_bytes(path.read_bytes())
    data = read_data(tmp_path)
    assert data.coding.kind == 'instances'
    assert not [line for line in data.problems if 'mask_values' in line]


def test_ids_with_gaps_could_be_classes_or_objects(tmp_path):
    masks = [people(count) for count in (4, 8, 7, 8)]
    folder_of(tmp_path, [mask * (mask != 2) for mask in masks])
    with pytest.raises(InputError, match='class numbers or instance ids'):
        labels_in(tmp_path)
    assert labels_in(tmp_path, mask_values='instances')[0][1].max() == 1


@pytest.mark.parametrize(
    ('values', 'stray'),
    [
        ((BLACK, GREEN, RED), (0, 0, 255)),
        (((0, 0, 99), GREEN, RED), BLACK),
        ((BLACK, WHITE), RED),
        ((0, 255), 128),
        ((0, 1), 2),
        ((0, 1, 2), 77),
    ],
)
def test_a_stray_value_is_reported_and_makes_no_class(tmp_path, values, stray):
    masks = [regions(*values) for _ in range(3)]
    clean = labels_in(folder_of(tmp_path / 'clean', masks))[1].metainfo['classes']
    masks[1][[5, 50], [5, 9]] = stray
    found, dataset = labels_in(folder_of(tmp_path / 'stray', masks))
    assert dataset.metainfo['classes'] == clean
    assert np.argwhere(found[1] != found[0]).tolist() == [[5, 5], [50, 9]]
    assert found[1][5, 5] == 255 and re.search(r'stray.*1\.png', dataset.data.problems[0])
    assert labels_in(tmp_path / 'stray', mask_values=[*values, stray])[0][1][5, 5] == len(values)


@pytest.mark.parametrize(('side', 'count'), [(4, 1), (1, 3)], ids=['one small object', 'points'])
def test_a_rare_class_is_no_stray(tmp_path, side, count):
    masks = [regions(0, 1) for _ in range(4)]
    for mask in masks[:count]:
        mask[:side, :side] = 2
    assert labels_in(folder_of(tmp_path, masks))[0][0][0, 0] == 2


@pytest.mark.parametrize('suffix', ['png', 'jpg'])
def test_a_table_of_0_and_1_names_masks_of_0_and_255(tmp_path, suffix):
    folder_of(tmp_path, [regions(0, 255, 0, 0)], suffix)
    (tmp_path / 'masks/_classes.csv').write_text('Pixel Value, Class\n0, road\n1, crack')
    [labels], dataset = labels_in(tmp_path)
    assert dataset.metainfo['classes'] == ['road', 'crack']
    assert np.array_equal(labels, regions(0, 1, 0, 0))
