"""Each tool's export, read with no option."""

import base64
import io
import shutil

import numpy as np
import pytest
from data_support import (
    CLASSES,
    COLOURS,
    FORMATS,
    SCENES,
    SIZE,
    assert_scenes,
    boxes_of_scene,
    corners,
    edit_json,
    labels_of_scene,
    photo_of_scene,
    write,
    write_coco,
    write_cvat,
    write_label_studio,
    write_labelme,
    write_pairs,
    write_yolo,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from support import real_data, save

from mmpca import InputError
from mmpca.datasets import MaskFolderDataset
from mmpca.datasets.masks.drawing import _covered
from mmpca.datasets.masks.regions import encode_mask
from mmpca.datasets.objects import read_objects
from mmpca.datasets.reading import read_data
from mmpca.datasets.samples import labels_of
from mmpca.datasets.shape_sources import shapes_in_folder
from mmpca.utils.output_folder import OutputFolder

TRAINING_FILE = 'annotations/instances_train.json'


@pytest.mark.parametrize('write_format', FORMATS)
@pytest.mark.parametrize('inner', ['', 'unzipped/export'])
def test_an_export_keeps_its_classes_and_its_split(tmp_path, write_format, inner):
    write_format(tmp_path / inner)
    data = read_data(tmp_path)
    assert data.classes == CLASSES and data.problems == []
    assert_scenes(data)


@pytest.mark.parametrize('write_format', FORMATS)
def test_a_packed_sample_leads_the_metric_to_its_labels(tmp_path, write_format):
    write_format(tmp_path)
    steps = [dict(type='LoadImageFromFile'), dict(type='LoadMask'), dict(type='PackSegInputs')]
    sample = MaskFolderDataset(str(tmp_path), 'test', pipeline=steps)[1]['data_samples']
    assert np.array_equal(sample.gt_sem_seg.data[0], labels_of_scene(7))
    assert np.array_equal(labels_of(sample.to_dict()), labels_of_scene(7))


@pytest.mark.parametrize(
    ('photo', 'mask'),
    [
        ('{split}/images/s{i}.jpg', '{split}/masks/s{i}.png'),
        ('img_dir/{split}/s{i}.jpg', 'ann_dir/{split}/s{i}.png'),
        ('{split}ing/images/2{i}_{split}ing.tif', '{split}ing/1st_manual/2{i}_manual1.gif'),
        ('{split}/s{i}.jpg', '{split}_masks/s{i}_mask.png'),
        ('{split}/s{i}.jpg', '{split}annot/s{i}.png'),
        ('{split}ingset/images/s{i}.jpg', '{split}ingset/masks/s{i}.png'),
        ('{split}/s{i}.jpg', '{split}/s{i}.png'),
        ('{split}/s{i}_sat.jpg', '{split}/s{i}_mask.png'),
        ('{split}/s{i}.png', '{split}/s{i}_L.png'),
        ('{split}/img_{i}.png', '{split}/mask_{i}.png'),
        ('{split}/case{i}/image.png', '{split}/case{i}/mask.png'),
        ('{split}/c{i}/c{i}_flair.png', '{split}/c{i}/c{i}_seg.png'),
        ('lung_seg_{split}/CXR_png/s{i}.png', 'lung_seg_{split}/masks/s{i}.png'),
        ('ISIC_{split}_Input/ISIC_0{i}.jpg', 'ISIC_{split}_GroundTruth/ISIC_0{i}_segmentation.png'),
        ('PNGImages/{split}/S{i}.png', 'PedMasks/s{i}.png'),
        ('{split}/Tile {i}/images/part.jpg', '{split}/Tile {i}/masks/part.png'),
        ('images/{split}/no_mask/s{i}.jpg', 'labels/{split}/no_mask/s{i}.jpg.png'),
    ],
)
def test_folders_under_their_usual_names(tmp_path, photo, mask):
    write_pairs(tmp_path, photo, mask)
    data = read_data(tmp_path)
    assert data.problems == []
    assert_scenes(data)


@pytest.mark.parametrize(
    ('other', 'message', 'option'),
    [
        ('{split}/fov_mask/s{i}.png', "mask_folder to one of.*'fov_mask'", dict(mask_folder='gt')),
        ('{split}/gt/s{i}_2nd.png', 'two masks.*mask_suffix', dict(mask_suffix='_1st')),
    ],
)
def test_two_sets_of_masks_are_a_question(tmp_path, other, message, option):
    write_pairs(tmp_path, '{split}/images/s{i}.jpg', other)
    write_pairs(tmp_path, '{split}/images/s{i}.jpg', '{split}/gt/s{i}_1st.png')
    with pytest.raises(InputError, match=message):
        read_data(tmp_path)
    assert all(
        s.annotation_file.endswith('_1st.png') for s in read_data(tmp_path, **option).samples
    )


@pytest.mark.parametrize('out', ['masks', 'predictions/masks'])
def test_predictions_in_the_folder_are_never_taken_over_the_annotations(tmp_path, out):
    write_coco(tmp_path)
    folder = OutputFolder(tmp_path / out)
    for index in SCENES:
        mask = save(tmp_path / '.mask.png', labels_of_scene(index) > 0)
        folder.write(f's{index}.png', mask.read_bytes())
    assert_scenes(read_data(tmp_path))
    shutil.rmtree(tmp_path / 'annotations')
    options = {} if out == 'masks' else dict(mask_folder=out)
    assert read_data(tmp_path, **options).classes == ['background', 'foreground']


def test_an_overlay_in_a_cases_folder_is_no_image(tmp_path):
    write_pairs(tmp_path, '{split}/case{i}/image.png', '{split}/case{i}/mask.png')
    save(tmp_path / 'train/case1/overlay.png', photo_of_scene(1))
    assert_scenes(data := read_data(tmp_path))
    assert 'overlay.png' in data.problems[0]


def test_names_that_do_not_pair_are_shown(tmp_path):
    write_pairs(tmp_path, 'images/a{i}.jpg', 'masks/b{i}{i}.png')
    with pytest.raises(InputError, match=r'No image has a mask.*a0\.jpg.*b00\.png'):
        read_data(tmp_path)


def test_what_is_left_out_is_counted(tmp_path):
    write_pairs(tmp_path, 'train/images/s{i}.jpg', 'train/masks/s{i}.png')
    (tmp_path / 'train/images/s0.jpg').unlink()
    for name in ('test/images/a.jpg', 'test/images/b.jpg', 'logo.png'):
        save(tmp_path / name, photo_of_scene(0))
    data = read_data(tmp_path)
    found = '\n'.join(data.problems)
    assert '1 mask has no image' in found and '2 images have no annotation' in found
    assert 'logo.png' in found and len(data.samples) == 7 and data.test


def test_cvat_keeps_its_colours_and_names_one_that_it_does_not_list(tmp_path):
    write_cvat(tmp_path)
    assert read_data(tmp_path).palette == COLOURS.tolist()
    save(
        tmp_path / 'SegmentationClass/s1.png', labels_of_scene(1)[:, :, None] * np.uint8([9, 0, 0])
    )
    with pytest.raises(InputError, match=r's1\.png holds \(9, 0, 0\).*labelmap\.txt'):
        read_data(tmp_path)


def test_a_label_map_also_names_grey_class_numbers(tmp_path):
    write_cvat(tmp_path)
    for index in SCENES:
        save(tmp_path / f'SegmentationClass/s{index}.png', labels_of_scene(index))
    assert read_data(tmp_path).classes == CLASSES
    assert_scenes(read_data(tmp_path))


@pytest.mark.parametrize(
    'text',
    [
        'name,r,g,b\nbackground,0,0,0\ncat,250,50,83\ndog,61,245,61',
        '\ufeffPets\r\nB;G;R;Name;Note\r\n83;50;250;" cat ";ok\r\n;;;;\r\n61;245;61;dog;\r\n',
    ],
)
def test_a_table_of_colours_as_spreadsheets_save_it(tmp_path, text):
    write_cvat(tmp_path)
    (tmp_path / 'labelmap.txt').unlink()
    write(tmp_path / 'class_dict.csv', text)
    assert read_data(tmp_path).classes == CLASSES
    assert_scenes(read_data(tmp_path))


@pytest.mark.parametrize(
    ('write_format', 'file'), [(write_coco, TRAINING_FILE), (write_labelme, 'train/s0.json')]
)
def test_a_json_file_that_was_cut_short_is_named(tmp_path, write_format, file):
    write_format(tmp_path)
    write(tmp_path / file, '{"ima')
    with pytest.raises(InputError, match=f'{file} is not valid JSON'):
        read_data(tmp_path)


def test_a_basis_is_fitted_to_the_shapes_of_any_format(tmp_path):
    write_yolo(tmp_path)
    shapes = list(shapes_in_folder(tmp_path))
    assert [shape.class_name for shape in shapes] == ['cat', 'dog'] * 8
    assert np.array_equal(shapes[1].mask, labels_of_scene(0) == 2)


def each(part, **changes):
    """An edit of a COCO file: each key of each entry becomes `change(its value)`."""

    def edit(content):
        for entry in content[part]:
            entry.update({key: change(entry.get(key)) for key, change in changes.items()})

    return edit


def dogs_as_crowds(content):
    for annotation in content['annotations'][1::2]:
        runs = encode_mask(labels_of_scene(annotation['image_id']) == 2)
        annotation.update(segmentation=runs, iscrowd=1)


def with_parent(content):
    each('categories', supercategory=lambda _: 'pets')(content)
    content['categories'].insert(0, dict(id=0, name='pets', supercategory='none'))


@pytest.mark.parametrize(
    'edit',
    [
        each('annotations', image_id=str, category_id=float),
        each('annotations', segmentation=lambda s: s[0]),
        each('annotations', segmentation=lambda s: np.reshape(s, (1, -1, 2)).tolist()),
        each('annotations', segmentation=lambda s: np.reshape(s, (-1, 2)).tolist()),
        each(
            'annotations',
            segmentation=lambda s: [(np.reshape(s, (-1, 2)) / (64, 40)).ravel().tolist()],
        ),
        each('images', file_name=lambda name: f'C:\\Users\\me\\{name}', width=str),
        each(
            'images', file_name=lambda name: f'../../images/{name.upper()}', height=lambda _: None
        ),
        dogs_as_crowds,
        with_parent,
    ],
)
def test_coco_as_tools_really_write_it(tmp_path, edit):
    write_coco(tmp_path)
    edit_json(tmp_path / TRAINING_FILE, edit)
    data = read_data(tmp_path)
    assert data.classes == CLASSES
    assert_scenes(data)
    assert [[o.crowd for o in found] for found in read_objects(data, data.train)] == [[0, 0]] * 6


@pytest.mark.parametrize(
    ('change', 'problem', 'label'),
    [
        (dict(segmentation=[]), 'only a box', 255),
        (dict(segmentation=[[500, 0, 600, 0, 600, 90]]), 'covers no pixel', 0),
        (dict(segmentation=[[1, 1, 9, 9]]), 'fewer than three points', 0),
        (dict(image_id=99), 'belongs to no image', 0),
    ],
)
def test_a_coco_annotation_that_is_left_out_is_named(tmp_path, change, problem, label):
    write_coco(tmp_path)
    edit_json(tmp_path / TRAINING_FILE, lambda content: content['annotations'][1].update(change))
    data = read_data(tmp_path)
    [line] = data.problems
    assert line.startswith('1 ') and problem in line and 'annotation 2' in line
    assert set(data.train[0].labels()[labels_of_scene(0) == 2]) == {label}
    assert sum(map(len, read_objects(data, data.train))) == 11


def test_an_export_of_boxes_alone_is_refused(tmp_path):
    write_coco(tmp_path)
    for path in tmp_path.glob('annotations/*'):
        edit_json(path, each('annotations', segmentation=lambda _: []))
    with pytest.raises(InputError, match='only boxes'):
        read_data(tmp_path)


def test_two_coco_categories_cannot_share_an_id(tmp_path):
    write_coco(tmp_path)
    edit_json(tmp_path / TRAINING_FILE, each('categories', id=lambda _: 1))
    with pytest.raises(InputError, match='id 1 to both cat and dog'):
        read_data(tmp_path)


@pytest.mark.parametrize('frame', ['upright', 'stored'])
def test_coco_polygons_on_turned_photos_with_their_stored_size(tmp_path, frame):
    write_coco(tmp_path)
    tags = Image.Exif()
    tags[0x0112] = 6
    for index in range(6):
        save(tmp_path / f'train/s{index}.jpg', np.rot90(photo_of_scene(index)), exif=tags)
    edit_json(tmp_path / TRAINING_FILE, each('images', width=lambda _: 40, height=lambda _: 64))
    if frame == 'stored':
        turn = lambda s: [[v for x, y in np.reshape(s, (-1, 2)).tolist() for v in (y, 64 - x)]]  # noqa: E731
        edit_json(tmp_path / TRAINING_FILE, each('annotations', segmentation=turn))
    assert_scenes(read_data(tmp_path))


@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40))))
def test_packed_run_lengths_add_up_to_their_mask(mask):
    assert _covered(encode_mask(mask)['counts']) == mask.size


def test_labelme_shapes_groups_and_special_labels(tmp_path):
    write_labelme(tmp_path)
    patch = io.BytesIO()
    Image.fromarray(np.ones((3, 4), np.uint8)).save(patch, 'PNG')
    shapes = [
        dict(label='cat', shape_type='circle', points=[[12, 12], [12, 22]], group_id=1),
        dict(label='_background_', shape_type='circle', points=[[12, 12], [12, 15]]),
        dict(label='cat', shape_type='mask', points=[[50, 2], [53, 4]], group_id=1,
             mask=base64.b64encode(patch.getvalue()).decode()),
        dict(label='dog', shape_type='line', points=[[30, 30], [50, 30]]),
        dict(label='__ignore__', points=corners((60, 0, 64, 5))),
    ]  # fmt: skip
    edit_json(tmp_path / 'train/s0.json', lambda content: content.update(shapes=shapes))
    (tmp_path / 'train/s1.json').unlink()
    data = read_data(tmp_path)
    counts = np.bincount(data.train[0].labels().ravel())
    assert data.classes == CLASSES and data.train[0].class_pixels == counts[:3].tolist()
    assert counts[1] == pytest.approx(np.pi * (100 - 9) + 12, rel=0.03)
    assert (counts[2], counts[255]) == (200, 20)
    assert [found.label for found in read_objects(data, data.train)[0]] == [1, 2]
    assert '1 image has no annotation' in data.problems[0]


@pytest.mark.parametrize(
    'text',
    [
        'path: /pets\ntrain: train/images\nval: valid/images\ntest:\nnames:\n  0: cat\n  1: dog',
        'train: [C:\\pets\\train]\nval: ./valid\nnc: 2\nnames:\n- cat\n- dog',
        'train: train.txt\nval: valid/images\ntest: ../test/images\nnames: {1: dog, 0: cat}',
    ],
)
def test_data_yaml_as_people_write_it(tmp_path, text):
    write_yolo(tmp_path)
    write(tmp_path / 'data.yaml', text)
    write(tmp_path / 'train.txt', '\n'.join(f'data/train/images/s{i}.jpg' for i in range(6)))
    assert read_data(tmp_path).classes == CLASSES
    assert_scenes(read_data(tmp_path))


def test_yolo_never_tests_on_its_training_folder(tmp_path):
    write_yolo(tmp_path)
    shutil.rmtree(tmp_path / 'valid')
    write(tmp_path / 'data.yaml', 'train: train/images\nval: train/images\nnames: [no, 007]')
    (tmp_path / 'train/labels/s0.txt').unlink()
    data = read_data(tmp_path)
    assert data.classes == ['background', 'no', '007']
    assert len(data.train) + len(data.test) == 6 and data.test
    assert not data.samples[0].labels().any()
    assert 'no label file' in '\n'.join(data.problems)


@pytest.mark.parametrize(
    ('line', 'message'),
    [('2 0 0 1 0 1 1', 'class 2, which'), ('0 0,1 0,1 0,5 0,1 0,5 0,5', 'x y pairs')],
)
def test_a_wrong_yolo_line_is_named(tmp_path, line, message):
    write_yolo(tmp_path)
    write(tmp_path / 'train/labels/s3.txt', line)
    with pytest.raises(InputError, match=rf's3\.txt.*{message}'):
        read_data(tmp_path)


def brush_runs(mask):
    """Label Studio's packing, with 8 bits for a value and 16 for each run's length."""
    values = np.repeat(mask.ravel() * 255, 4)
    starts = [0, *np.flatnonzero(np.diff(values)) + 1]
    bits = f'{len(values):032b}{7:05b}' + '1111' * 4
    for start, length in zip(starts, np.diff([*starts, len(values)]), strict=True):
        bits += f'100{length - 1:016b}{values[start]:08b}'
    return np.packbits(list(map(int, bits))).tolist()


def test_label_studios_json_alone_has_the_strokes_and_polygons(tmp_path):
    write_label_studio(tmp_path)
    shutil.rmtree(tmp_path / 'brushes')
    tasks = []
    for index in SCENES:
        percent = 100 * np.array(corners(boxes_of_scene(index)['dog'])) / SIZE[::-1]
        values = [
            dict(rle=brush_runs(labels_of_scene(index) == 1), brushlabels=['cat']),
            dict(points=percent.tolist(), polygonlabels=['dog']),
        ]
        results = [dict(original_height=40, original_width=64, value=value) for value in values]
        image = f'/data/local-files/?d=pets/s%20{index}.jpg'
        tasks.append(
            dict(id=index, data=dict(image=image), annotations=[dict(id=1, result=results)])
        )
    write(tmp_path / 'project-3.json', tasks)
    assert_scenes(read_data(tmp_path))


def test_brush_masks_without_their_json_name_the_fix(tmp_path):
    write_label_studio(tmp_path)
    (tmp_path / 'project-3.json').unlink()
    with pytest.raises(InputError, match='JSON-MIN'):
        read_data(tmp_path)


@pytest.mark.parametrize(
    ('name', 'sizes', 'count'),
    [('coco_tiny', (50, 50), 81), ('voc_sample', (2, 2), 21), ('weizmann_horse_db', (159, 168), 2)],
)
def test_real_data_sets_need_no_option(name, sizes, count):
    data = read_data(real_data(name))
    assert (len(data.train), len(data.test), len(data.classes)) == (*sizes, count)
    assert data.test[0].labels().shape == data.test[0].photo().shape[:2]


def test_real_dubai_goes_by_colour_in_rgb_and_palette_masks(tmp_path):
    root = real_data('dubai')
    by_mode = {Image.open(path).mode: path for path in sorted(root.glob('masks/*'), reverse=True)}
    for mask in by_mode.values():
        for path in (mask, root / 'images' / f'{mask.stem}.jpg'):
            (tmp_path / path.parent.name).mkdir(exist_ok=True)
            shutil.copy(path, tmp_path / path.parent.name)
    data = read_data(tmp_path)
    assert len(by_mode) == 2 and '#8429F6' in data.classes
    for sample in data.samples:
        shown = Image.open(sample.annotation_file).convert('RGB')
        assert np.array_equal(np.array(data.palette)[sample.labels()], shown)
