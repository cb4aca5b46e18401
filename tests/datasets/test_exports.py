"""What annotation files and class tables declare is read, and nothing in them is passed over."""

import base64
import io
import shutil

import numpy as np
import pytest
from data_support import (
    CLASSES,
    COLOURS,
    SCENES,
    assert_scenes,
    boxes_of_scene,
    edit_json,
    labels_of_scene,
    photo_of_scene,
    split_of,
    write,
    write_coco,
    write_cvat_xml,
    write_labelme,
    write_pairs,
    write_yolo,
)
from PIL import Image
from support import save

from mmpca import InputError
from mmpca.datasets.objects import read_objects
from mmpca.datasets.reading import read_data

SPLIT_PAIRS = '{split}/images/s{i}.jpg', '{split}/masks/s{i}.png'
HEX = ['#000000', '#FA3253', '#3DF53D']


def png_in_base64(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), 'PNG')
    return base64.b64encode(file.getvalue()).decode()


def extent(mask):
    rows, columns = np.nonzero(mask)
    return pytest.approx((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1), abs=1)


def repaint(root, values):
    for i in SCENES:
        save(root / split_of(i, 'test') / f'masks/s{i}.png', np.uint8(values)[labels_of_scene(i)])


@pytest.mark.parametrize(
    ('file', 'content', 'values'),
    [
        ('dataset.json', dict(labels=dict(dog=2, background=0, cat=1)), [0, 1, 2]),
        ('dataset.json', dict(labels={'0': 'background', '1': 'cat', '2': 'dog'}), [0, 1, 2]),
        (
            'dataset.json',
            dict(labels=dict(background=0, cat=[1, 2], dog=2), regions_class_order=[1, 2]),
            [0, 1, 2],
        ),
        (
            'dataset_meta.json',
            dict(
                label_map={'0': 'cat', '1': 'dog', '2': 'background'},
                background_label='2',
                segmentation_colors=[[9, 0, 0], [0, 9, 0], [80, 80, 80]],
            ),
            [[80, 80, 80], [9, 0, 0], [0, 9, 0]],
        ),
        ('id2label.json', {'0': 'background', '10': 'cat', '20': 'dog'}, [0, 10, 20]),
        (
            'classes.json',
            dict(classes=[dict(title='cat', color=HEX[1]), dict(title='dog', color=HEX[2])]),
            COLOURS,
        ),
        ('class_dict_seg.csv', 'name, r, g, b\ncat, 250, 50, 83\ndog, 61, 245, 61', COLOURS),
        ('labels.csv', 'id,name,r,g,b\n7,cat,250,50,83\n9,dog,61,245,61', [0, 7, 9]),
        ('class_dict.csv', ',name,r,g,b\n1,cat,250,50,83\n2,dog,61,245,61', COLOURS),
        ('class_dict.csv', 'a,b,g,r,name,grey\n9,83,50,250,cat,7\n9,61,245,61,dog,5', [0, 7, 5]),
        ('labels.csv', ',name,r,g,b,id\n0,cat,250,50,83,7\n1,dog,61,245,61,9', [0, 7, 9]),
        ('label_class_dict.csv', f'Class;Colour\ncat;{HEX[1]}\ndog;"(61, 245, 61)"', COLOURS),
        ('label_colors.txt', '0 0 0\tbackground\n250 50 83 cat\n61 245 61\t\tdog', COLOURS),
        ('labels.txt', 'background: 0\ncat: 100\ndog: 200', [0, 100, 200]),
        ('labels.txt', 'cat 2\ndog 1\nbackground 0', [0, 2, 1]),
        ('labels.txt', '0 background 0 0 0 0\n1 cat 9 0 0 255\n2 dog 0 9 0 255', [0, 1, 2]),
        ('label_colors.txt', 'cat 250 50 83\ndog 61 245 61', COLOURS),
        ('class_dict.csv', 'name,r,g,b,a\ncat,250,50,83,255\ndog,61,245,61,255', COLOURS),
        ('classes.json', [dict(name='cat', id=5, value=2), dict(name='dog', value=1)], [0, 2, 1]),
        ('classes.json', [dict(name=CLASSES[n], rgb=COLOURS[n].tolist()) for n in (1, 2)], COLOURS),
        ('classes.txt', 'background\ncat\ndog', [0, 1, 2]),
        ('codes.txt', 'cat\ndog', [0, 1, 2]),
    ],
)
def test_a_file_beside_the_masks_names_their_values(tmp_path, file, content, values):
    write(write_pairs(tmp_path, *SPLIT_PAIRS) / file, content)
    repaint(tmp_path, values)
    data = read_data(tmp_path)
    assert data.classes == CLASSES and data.problems == []
    assert_scenes(data)


def test_nnunets_ignore_label_is_no_class(tmp_path):
    write_pairs(tmp_path, 'imagesTr/s{i}_0000.png', 'labelsTr/s{i}.png')
    write(tmp_path / 'dataset.json', dict(labels=dict(background=0, cat=1, ignore=2)))
    data = read_data(tmp_path)
    assert data.classes == CLASSES[:2]
    assert np.array_equal(data.samples[0].labels(), np.uint8([0, 1, 255])[labels_of_scene(0)])
    write(tmp_path / 'dataset.json', '{"labels": {"background": 0, "cat": 1, "ignore": 2,}}')
    with pytest.raises(InputError, match=r'dataset\.json is not valid JSON'):
        read_data(tmp_path)


@pytest.mark.parametrize(
    ('file', 'content'),
    [
        ('classes.json', [dict(name='cat', x=2), dict(name='dog', x=1)]),
        ('labels.csv', 'image,sick\ns0,1\ns1,1'),
        ('classes.txt', 'a\nb\nc\nd\ne'),
    ],
)
def test_a_file_that_only_seems_to_name_the_values_is_reported(tmp_path, file, content):
    write(write_pairs(tmp_path) / file, content)
    data = read_data(tmp_path)
    assert not data.is_named and file in data.problems[0]


def test_a_name_may_end_in_a_number(tmp_path):
    write(write_pairs(tmp_path) / 'classes.txt', 'grade 2\ngrade 1')
    assert read_data(tmp_path).classes == ['background', 'grade 2', 'grade 1']


def test_two_class_tables_must_agree(tmp_path):
    write(write_pairs(tmp_path) / 'classes.csv', '1,cat\n2,dog')
    write(tmp_path / 'labels.csv', '1,dog\n2,cat')
    with pytest.raises(InputError, match=r'classes\.csv and .*labels\.csv name different'):
        read_data(tmp_path)


@pytest.mark.parametrize('options', [{}, dict(mask_suffix='label')])
def test_labelmes_export_of_one_image_numbers_its_own_classes(tmp_path, options):
    for i in SCENES:
        folder, numbers = tmp_path / split_of(i) / f's{i}_json', [0, 2, 1] if i % 2 else [0, 1, 2]
        save(folder / 'img.png', photo_of_scene(i))
        save(folder / 'label_viz.png', photo_of_scene(i) // 2)
        save(folder / 'label.png', np.uint8(numbers)[labels_of_scene(i)])
        write(
            folder / 'label_names.txt', '\n'.join(np.take(['_background_', 'cat', 'dog'], numbers))
        )
    data = read_data(tmp_path, **options)
    assert data.classes == CLASSES and data.problems == []
    assert_scenes(data)


@pytest.mark.parametrize('has_stuff', [True, False])
@pytest.mark.parametrize('calls_all_stuff', [True, False])  # as Datumaro does
def test_cocos_panoptic_ids_are_no_classes(tmp_path, has_stuff, calls_all_stuff):
    write_coco(tmp_path)
    for file in tmp_path.glob('annotations/*'):
        panoptic = file.rename(file.with_name(file.name.replace('instances', 'panoptic')))

        def convert(content, folder=panoptic.with_suffix('')):  # noqa: B008
            numbers = {each['name']: each['id'] for each in content['categories']} | {'grass': 9}
            content['categories'] += [dict(id=9, name='grass', isthing=0)] * has_stuff
            for category in content['categories']:
                category.setdefault('isthing', int(not calls_all_stuff))
            content['annotations'] = []
            for i in (image['id'] for image in content['images']):
                ids = np.array([70000 * has_stuff, 1 + i % 2, 2 - i % 2])
                picture = ids[labels_of_scene(i), None] >> [0, 8, 16]
                save(folder / f's{i}.png', picture.astype(np.uint8))
                areas = np.bincount(labels_of_scene(i).ravel())
                segments = [
                    dict(id=int(n), category_id=numbers[name], area=int(area))
                    for n, name, area in zip(ids, ['grass', 'cat', 'dog'], areas, strict=True)
                    if n
                ]
                entry = dict(image_id=i, file_name=f's{i}.png', segments_info=segments)
                content['annotations'].append(entry)

        edit_json(panoptic, convert)
    data = read_data(tmp_path)
    assert data.classes == (['cat', 'dog', 'grass'] if has_stuff else CLASSES)
    labels = np.array([2, 0, 1] if has_stuff else [0, 1, 2])[labels_of_scene(7)]
    assert np.array_equal(data.test[1].labels(), labels) and data.problems == []
    objects = read_data(tmp_path, mask_values='objects')
    assert [objects.classes[o.label] for o in read_objects(objects, objects.test)[0]][
        -2:
    ] == CLASSES[1:]


@pytest.mark.parametrize('folder', ['annotations/panoptic_train', 'train'])
def test_a_mask_is_never_taken_for_the_image_that_coco_names(tmp_path, folder):
    write_coco(tmp_path)
    (tmp_path / 'train').rename(tmp_path / 'pets')
    for i in range(6):
        save(tmp_path / folder / f's{i}.png', labels_of_scene(i))
    options = dict(ann_file='annotations/instances_train.json')
    assert {sample.path.suffix for sample in read_data(tmp_path, **options).samples} == {'.jpg'}
    (tmp_path / 'pets/s0.jpg').unlink()
    with pytest.raises(InputError, match=r'lists s0\.jpg, which is not in'):
        read_data(tmp_path, **options)


def test_annotation_files_that_are_not_read_are_named(tmp_path):
    write_coco(tmp_path)
    shutil.copy(tmp_path / 'annotations/instances_val.json', tmp_path / 'stuff_val.json')
    [line] = read_data(tmp_path).problems
    assert 'stuff_val.json' in line and 'ann_file' in line
    write_labelme(tmp_path)
    assert 'as COCO JSON, and not from train/s0.json' in read_data(tmp_path).problems[1]


def with_cvat_shapes(root, shapes):
    write_cvat_xml(root)
    text = (root / 'annotations.xml').read_text()
    head, tag, rest = text.partition('height="40">')
    write(root / 'annotations.xml', head + tag + shapes + rest[rest.index('</image>') :])
    return read_data(root)


@pytest.mark.parametrize(
    ('shape', 'label', 'box'),
    [
        ('ellipse cx="30" cy="20" rx="15" ry="5" rotation="90"', 1, (25, 5, 35, 35)),
        ('mask rle="1, 2, 3" left="62" top="5" width="3" height="2"', 1, (63, 5, 64, 6)),
        ('box xtl="20" ytl="18" xbr="40" ybr="22" rotation="90"', 255, (28, 10, 32, 30)),
        ('polyline points="10,20;50,20"', 255, (10, 15, 50, 25)),
        ('points points="10,20"', 255, (5, 15, 15, 25)),
    ],
)
def test_cvats_shapes(tmp_path, shape, label, box):
    data = with_cvat_shapes(tmp_path, f'<{shape} label="cat"/>')
    assert box == extent(data.train[0].labels() == label)
    assert bool(data.problems) == (label == 255)


def test_cvats_layers_groups_and_unknown_content(tmp_path):
    shapes = (
        '<polygon label="dog" points="0,0;30,0;30,30;0,30" z_order="1" group_id="3"/>'
        '<polygon label="dog" points="40,0;50,0;50,10;40,10" z_order="0" group_id="3"/>'
        '<polygon label="cat" points="5,5;9,5;9,9" z_order="0"/><tag label="cat"/>'
    )
    data = with_cvat_shapes(tmp_path, shapes)
    assert data.train[0].class_pixels[1:] == [0, 1000] and 'a tag of s0' in data.problems[0]
    assert len(read_objects(data, data.train)[0]) == 2 and data.palette == COLOURS.tolist()
    with pytest.raises(InputError, match="unknown type 'spline'"):
        with_cvat_shapes(tmp_path, '<spline label="cat"/>')
    write(tmp_path / 'annotations.xml', '<annotations><track id="0"/></annotations>')
    with pytest.raises(InputError, match=r'annotations\.xml.*CVAT for images'):
        read_data(tmp_path)


def with_label_studio_values(root, *values):
    save(root / 'images/s0.jpg', photo_of_scene(0))
    triangle = dict(points=[[0, 0], [5, 0], [0, 5]], polygonlabels=['dog'])
    results = [dict(original_width=64, original_height=40, value=v) for v in (triangle, *values)]
    task = dict(id=1, data=dict(image='/upload/s0.jpg'), annotations=[dict(id=1, result=results)])
    write(root / 'project.json', [task])
    return read_data(root)


SQUARE = [[25, 25], [50, 25], [50, 50], [25, 50]]
BITMASK = png_in_base64(np.dstack([np.uint8(labels_of_scene(0) == 1) * v for v in (0, 0, 0, 255)]))


@pytest.mark.parametrize(
    ('values', 'label', 'box'),
    [
        (
            [dict(x=50, y=25, width=25, height=10, rotation=90, rectanglelabels=['cat'])],
            255,
            (28, 10, 32, 26),
        ),
        (
            [dict(x=50, y=50, radiusX=25, radiusY=10, rotation=90, ellipselabels=['cat'])],
            1,
            (28, 4, 36, 36),
        ),
        ([dict(x=50, y=50, width=1, keypointlabels=['cat'])], 255, (27, 15, 37, 25)),
        (
            [
                dict(points=SQUARE),
                dict(points=SQUARE, labels=['cat']),
                dict(points=SQUARE, choices=['big']),
            ],
            1,
            (16, 10, 32, 20),
        ),
        ([dict(points=SQUARE)], 255, (16, 10, 32, 20)),
        (
            [dict(vertices=[dict(x=x, y=y) for x, y in SQUARE], closed=True, vectorlabels=['cat'])],
            1,
            (16, 10, 32, 20),
        ),
        (
            [dict(imageDataURL=f'data:image/png;base64,{BITMASK}', bitmasklabels=['cat'])],
            1,
            boxes_of_scene(0)['cat'],
        ),
    ],
)
def test_no_region_of_label_studio_becomes_background(tmp_path, values, label, box):
    data = with_label_studio_values(tmp_path, *values)
    assert box == extent(data.samples[0].labels() == label)
    assert any('ignored' in line for line in data.problems) == (label == 255)


@pytest.mark.parametrize('closed', [True, False])
def test_label_studios_vertices_are_joined_as_they_say(tmp_path, closed):
    """The last was added at the start of the line."""
    corners = [(25, 0, None), (75, 0, 'v0'), (75, 100, 'v1'), (25, 100, 'v0')]
    vertices = [dict(id=f'v{n}', x=x, y=y, prevPointId=v) for n, (x, y, v) in enumerate(corners)]
    vertices[2:] = vertices[:1:-1]
    vector = dict(vertices=vertices, closed=closed, vectorlabels=['cat'])
    labels = with_label_studio_values(tmp_path, vector).samples[0].labels()
    expected = [1, 1, 1, 1] if closed else [255, 255, 0, 0]
    assert labels[[20, 20, 20, 39], [17, 46, 32, 32]].tolist() == expected


def test_shapes_of_unknown_kinds_are_refused(tmp_path):
    with pytest.raises(InputError, match='kind that is not read'):
        with_label_studio_values(tmp_path / 'a', dict(blob=[1, 2], bloblabels=['cat']))
    write_labelme(tmp_path / 'b')
    edit_json(tmp_path / 'b/train/s0.json', lambda c: c['shapes'][1].update(shape_type='cuboid'))
    with pytest.raises(InputError, match=r"s0\.json.*unknown type 'cuboid'"):
        read_data(tmp_path / 'b')


def test_labelmes_embedded_images_are_read_with_no_write_to_the_folder(tmp_path):
    write_labelme(tmp_path)
    for i in SCENES:
        (tmp_path / split_of(i) / f's{i}.jpg').unlink()
        image = dict(imageData=png_in_base64(photo_of_scene(i)))
        edit_json(tmp_path / split_of(i) / f's{i}.json', lambda c, image=image: c.update(image))
    assert_scenes(read_data(tmp_path))
    assert {path.suffix for path in tmp_path.rglob('*.*')} == {'.json'}
    save(tmp_path / 'train/s0.jpg', photo_of_scene(0))
    save(tmp_path / 'train/s1.png', labels_of_scene(1))
    assert_scenes(read_data(tmp_path))


@pytest.mark.parametrize(
    ('path', 'place'),
    [
        ('pets', 'export/pets'),
        ('pets', 'export/datasets/pets'),
        ('pets', 'datasets/pets'),
        ('../pets', 'pets'),
        ('{root}/pets', 'pets'),
    ],
)
def test_yolos_path_leads_to_the_data(tmp_path, path, place):
    write_yolo(tmp_path / place)
    text = 'train: train/images\nval: valid/images\nnames: [cat, dog]'
    next(tmp_path.rglob('data.yaml')).unlink()
    write(tmp_path / 'export/data.yaml', f'path: {path.format(root=tmp_path)}\n{text}')
    assert_scenes(read_data(tmp_path / 'export'))


def test_yolo_may_count_its_classes_and_not_name_them(tmp_path):
    write_yolo(tmp_path)
    write(tmp_path / 'data.yaml', 'train: train/images\nval: valid/images\nnc: 2')
    assert_scenes(read_data(tmp_path))
