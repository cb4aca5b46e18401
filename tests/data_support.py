"""Eight scenes of a cat and a dog, written as each labelling tool exports them.

Scenes 6 and 7 are held out.
"""

import json

import numpy as np
from support import noise_photo, save

SIZE = (40, 64)
CLASSES = ['background', 'cat', 'dog']
COLOURS = np.uint8([(0, 0, 0), (250, 50, 83), (61, 245, 61)])
SCENES = range(8)


def boxes_of_scene(index):
    return {'cat': (4 + index, 3, 28, 19), 'dog': (34, 14 + index, 58, 36)}


def corners(box):
    left, top, right, bottom = box
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def labels_of_scene(index):
    labels = np.zeros(SIZE, np.uint8)
    for name, (left, top, right, bottom) in boxes_of_scene(index).items():
        labels[top:bottom, left:right] = CLASSES.index(name)
    return labels


def photo_of_scene(index):
    return COLOURS[labels_of_scene(index)] // 2 + noise_photo(SIZE, index) // 4


def split_of(index, held_out='val'):
    return 'train' if index < 6 else held_out


def assert_scenes(data):
    assert (len(data.train), len(data.val), len(data.test)) == (6, 0, 2)
    for index, sample in enumerate(data.train + data.test):
        assert np.array_equal(sample.labels(), labels_of_scene(index))
        assert sample.class_pixels == np.bincount(labels_of_scene(index).ravel()).tolist()
        assert np.abs(sample.photo() - photo_of_scene(index).astype(int)).mean() < 20


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), 'utf-8')
    return path


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    write(path, content)


def write_pairs(root, photo='images/s{i}.jpg', mask='masks/s{i}.png', scenes=SCENES):
    """`{i}` is the scene's number, and `{split}` train or test."""
    for i in scenes:
        fields = dict(i=i, split=split_of(i, 'test'))
        save(root / photo.format(**fields), photo_of_scene(i))
        save(root / mask.format(**fields), labels_of_scene(i))
    return root


def write_roboflow(root):
    for i in SCENES:
        stem = root / split_of(i, 'valid') / f's{i}_jpg.rf.{i:032x}'
        save(stem.with_name(f'{stem.name}.jpg'), photo_of_scene(i))
        # The second table numbers the classes the other way round.
        numbers = np.uint8([0, 1, 2] if i < 6 else [0, 2, 1])
        save(stem.with_name(f'{stem.name}_mask.png'), numbers[labels_of_scene(i)])
        rows = sorted(f'{number}, {name}' for number, name in zip(numbers, CLASSES, strict=True))
        write(stem.with_name('_classes.csv'), '\n'.join(['Pixel Value, Class', *rows]))


def write_cvat(root):
    for i in SCENES:
        save(root / f'JPEGImages/s{i}.jpg', photo_of_scene(i))
        save(root / f'SegmentationClass/s{i}.png', COLOURS[labels_of_scene(i)])
    rows = [f'{name}:{r},{g},{b}::' for name, (r, g, b) in zip(CLASSES, COLOURS, strict=True)]
    write(root / 'labelmap.txt', '\n'.join(['# label:color_rgb:parts:actions', *rows]))
    write(root / 'ImageSets/Segmentation/Train.txt', '\n'.join(f's{i}' for i in range(6)))
    write(root / 'ImageSets/Segmentation/Validation.txt', 's6\ns7')


def write_cvat_xml(root):
    """A project's export, with a folder for each subset."""
    labels = ''.join(
        f'<label><name>{name}</name><color>#{colour.tobytes().hex()}</color></label>'
        for name, colour in zip(CLASSES[1:], COLOURS[1:], strict=True)
    )
    parts = [f'<annotations><meta><project><labels>{labels}</labels></project></meta>']
    for i in SCENES:
        subset = split_of(i, 'Validation')
        save(root / f'images/{subset}/s{i}.jpg', photo_of_scene(i))
        cat, (left, top, right, bottom) = boxes_of_scene(i).values()
        width, height = right - left, bottom - top
        parts += [
            f'<image name="s{i}.jpg" subset="{subset}" width="64" height="40">',
            '<polygon label="cat" points="{}"/>'.format(
                ';'.join(f'{x},{y}' for x, y in corners(cat))
            ),
            f'<mask label="dog" rle="0, {width * height}" left="{left}" top="{top}" '
            f'width="{width}" height="{height}"/></image>',
        ]
    write(root / 'annotations.xml', '\n'.join([*parts, '</annotations>']))


def write_coco(root):
    """The held-out file numbers the classes the other way round."""
    for split, ids in (('train', dict(cat=1, dog=2)), ('val', dict(cat=2, dog=1))):
        images, annotations = [], []
        for i in (i for i in SCENES if split_of(i) == split):
            save(root / f'{split}/s{i}.jpg', photo_of_scene(i))
            images.append(dict(id=i, file_name=f's{i}.jpg', height=SIZE[0], width=SIZE[1]))
            for name, box in boxes_of_scene(i).items():
                annotations.append(
                    dict(
                        id=len(annotations) + 1,
                        image_id=i,
                        category_id=ids[name],
                        segmentation=[np.ravel(corners(box)).tolist()],
                        bbox=[box[0], box[1], box[2] - box[0], box[3] - box[1]],
                    )
                )
        categories = [dict(id=number, name=name) for name, number in ids.items()]
        content = dict(images=images, annotations=annotations, categories=categories)
        write(root / f'annotations/instances_{split}.json', content)


def write_labelme(root):
    for i in SCENES:
        save(root / split_of(i) / f's{i}.jpg', photo_of_scene(i))
        cat, dog = boxes_of_scene(i).values()
        shapes = [
            dict(label='dog', shape_type='rectangle', points=[dog[2:], dog[:2]], group_id=None),
            dict(label='cat', shape_type='polygon', points=corners(cat), group_id=None),
        ]
        content = dict(shapes=shapes, imagePath=f'..\\old\\{i}.jpg', imageHeight=40, imageWidth=64)
        write(root / split_of(i) / f's{i}.json', content)


def write_yolo(root):
    for i in SCENES:
        folder = root / split_of(i, 'valid')
        save(folder / f'images/s{i}.jpg', photo_of_scene(i))
        rows = [
            ' '.join(map(str, [number, *(np.array(corners(box)) / SIZE[::-1]).round(6).ravel()]))
            for number, box in enumerate(boxes_of_scene(i).values())
        ]
        write(folder / f'labels/s{i}.txt', '\n'.join(rows))
    write(root / 'data.yaml', "train: ../train/images\nval: ../valid/images\nnames: ['cat', 'dog']")


def write_label_studio(root):
    tasks = []
    for i in SCENES:
        save(root / f'images/s {i}.jpg', photo_of_scene(i))
        tasks.append(
            dict(id=i + 1, annotation_id=i + 9, image=f'/data/upload/3/0a1b2c3d-s_{i}.jpg')
        )
        for label in (1, 2):
            name = f'task-{i + 1}-annotation-{i + 9}-by-a@b.org-tag-{CLASSES[label]}-0.png'
            save(root / 'brushes' / name, np.uint8(labels_of_scene(i) == label) * 255)
    write(root / 'project-3.json', tasks)
    write(root / 'test.txt', 's 6\ns 7')


FORMATS = [
    write_roboflow,
    write_cvat,
    write_cvat_xml,
    write_coco,
    write_labelme,
    write_yolo,
    write_label_studio,
]
