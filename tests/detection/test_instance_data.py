import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from data_support import FORMATS, SIZE, labels_of_scene, write_coco, write_cvat
from detection_support import scenes_dataset, write_scenes
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mmengine.config import Config
from mmengine.dataset import Compose
from PIL import Image
from pycocotools.coco import COCO
from support import CONFIGS, noise_photo, real_data, save, shapes

from mmpca import InputError
from mmpca.datasets.images import read_header, read_photo
from mmpca.datasets.instance_masks import decode_mask, encode_mask, instance_of
from mmpca.detection.crop_dataset import CropInstance, InstanceCropDataset
from mmpca.detection.instances import (
    CocoInstanceDataset,
    InstanceFolderDataset,
    MaskInstanceDataset,
)
from mmpca.detection.metric import InstanceShapeIoUMetric

IDS = np.zeros((20, 30), np.uint8)
IDS[2:8, 3:12], IDS[10:18, 5:9], IDS[4:16, 20:28] = 1, 2, 3
BOXES = [[3, 2, 12, 8], [5, 10, 9, 18], [20, 4, 28, 16]]


def folder_with(root, mask, name='a.png'):
    save(root / 'images/a.jpg', noise_photo((20, 30)))
    save(root / 'masks' / name, mask)
    (root / 'train.txt').write_text('a')
    return InstanceFolderDataset(str(root))


def boxes_in(dataset, index=0):
    return sorted(each['bbox'] for each in dataset.get_data_info(index)['instances'])


def with_palette(ids):
    image = Image.fromarray(ids)
    image.putpalette(noise_photo((1, 256)).tobytes())
    return image


@given(arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12))))
def test_a_stored_mask_comes_back_the_same(mask):
    assert np.array_equal(decode_mask(json.loads(json.dumps(encode_mask(mask))), mask.shape), mask)


@pytest.mark.parametrize(
    'mask',
    [
        IDS,
        IDS * np.uint8(85),
        IDS * np.uint16(1000),
        with_palette(IDS),
        with_palette(np.where(np.indices(IDS.shape)[1] == 0, np.uint8(255), IDS)),
        np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 255], [255, 255, 255]])[IDS],
        np.uint8([[9, 9, 9, 0], [0, 0, 0, 255], [0, 0, 255, 255], [9, 9, 9, 255]])[IDS],
        IDS.repeat(3, 0).repeat(3, 1),
    ],
    ids=['ids', 'greys', '16-bit', 'palette', 'outlined', 'colours', 'see-through', 'larger'],
)
def test_id_images_as_people_save_them(mask, tmp_path):
    assert boxes_in(folder_with(tmp_path, mask)) == BOXES


@pytest.mark.parametrize(
    ('mask', 'name', 'message'),
    [
        (IDS * np.uint8(85), 'a.jpg', 'is a JPEG or has blurred edges'),
        (Image.fromarray(IDS * np.uint8(85)).resize((39, 26)), 'a.png', 'blurred edges'),
        (IDS * 0, 'a.png', 'no object to train on'),
        (IDS.T, 'a.png', 'aspect ratios differ'),
    ],
)
def test_id_images_that_cannot_be_trusted_are_refused(mask, name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        folder_with(tmp_path, mask, name)


@pytest.mark.parametrize('name', ['a.png', 'a.jpg'])
def test_each_blob_of_a_two_tone_mask_is_an_object(tmp_path, name):
    dataset = folder_with(tmp_path, np.uint8((IDS > 0) * 255), name)
    assert boxes_in(dataset) == BOXES and dataset.metainfo['classes'] == ['object']


@pytest.mark.parametrize('write', FORMATS)
def test_every_format_gives_its_objects_with_their_classes(tmp_path, write):
    write(tmp_path)
    dataset = InstanceFolderDataset(str(tmp_path), 'test')
    assert dataset.metainfo['classes'] == ['cat', 'dog'] and len(dataset) == 2
    found = {
        each['bbox_label'] + 1: decode_mask(each['mask'], SIZE)
        for each in dataset.get_data_info(0)['instances']
    }
    assert all(np.array_equal(found[label], labels_of_scene(6) == label) for label in (1, 2))


def test_touching_objects_keep_their_own_ids_in_voc(tmp_path):
    write_cvat(tmp_path)
    for index in range(8):
        ids = labels_of_scene(index)
        ids[:, :20] *= 3
        save(tmp_path / f'SegmentationObject/s{index}.png', with_palette(ids))
    instances = InstanceFolderDataset(str(tmp_path)).get_data_info(0)['instances']
    assert sorted(each['bbox_label'] for each in instances) == [0, 0, 1]


def test_a_held_out_coco_file_numbers_its_classes_as_training_does(tmp_path):
    write_coco(tmp_path)
    dataset = CocoInstanceDataset('annotations/instances_val.json', 'val', str(tmp_path))
    assert dataset.metainfo['classes'] == ['cat', 'dog']
    assert [each['bbox_label'] for each in dataset.get_data_info(0)['instances']] == [0, 1]


def test_a_class_mask_is_one_object_at_its_photos_size(tmp_path):
    folder_with(tmp_path, (IDS > 0).repeat(2, 0).repeat(2, 1))
    dataset = MaskInstanceDataset(dict(type='MaskFolderDataset', data_root=str(tmp_path)))
    assert boxes_in(dataset) == [[3, 2, 28, 18]]
    assert dataset.metainfo['classes'] == ['foreground']


def test_a_crops_target_is_its_own_object_alone(tmp_path):
    ids = np.zeros((20, 30), np.uint8)
    ids[2:18, 12:16], ids[5:15, 17:21] = 1, 2
    folder_with(tmp_path, ids)
    dataset = InstanceCropDataset(
        dict(type='InstanceFolderDataset', data_root=str(tmp_path)),
        pipeline=[dict(type='LoadImageFromFile'), CropInstance(size=16)],
    )
    assert len(dataset) == 2
    assert np.array_equal(dataset[0]['gt_seg_map'], ids[2:18, 6:22] == 1)
    assert np.array_equal(
        dataset[0]['img'], read_photo(tmp_path / 'images/a.jpg')[2:18, 6:22, ::-1]
    )


def test_real_coco_agrees_with_pycocotools_and_feeds_both_steps():
    root, file = real_data('coco_tiny'), 'annotations/instances_val2017.json'
    options = dict(ann_file=file, photo_folder='val2017', data_root=str(root))
    dataset, reference = CocoInstanceDataset(**options), COCO(root / file)
    crowds = 0
    for index, image in enumerate(reference.dataset['images']):
        record, expected = dataset.get_data_info(index), reference.imgToAnns[image['id']]
        for found, annotation in zip(record['instances'], expected, strict=True):
            mask = decode_mask(found['mask'], (image['height'], image['width']))
            assert np.array_equal(mask, reference.annToMask(annotation))
            name = reference.cats[annotation['category_id']]['name']
            assert dataset.metainfo['classes'][found['bbox_label']] == name
            crowds += found['ignore_flag']
    assert crowds > 0
    steps = Config.fromfile(CONFIGS / 'instances/pcaunet_r50_coco_crops.py').train_pipeline
    crops = InstanceCropDataset(
        dict(type='CocoInstanceDataset', **options), pipeline=Compose(steps).transforms
    )
    assert len(crops) == len(reference.anns) - crowds
    assert crops[0]['inputs'].shape == (3, 256, 256)


@pytest.mark.parametrize('encoding', ['utf-8', 'utf-8-sig', 'utf-16'])
def test_coco_polygons_crowds_and_encodings(tmp_path, encoding):
    save(tmp_path / 'images/sub/é.jpg', noise_photo((4, 6)))
    common = dict(image_id='x', category_id=5)
    content = dict(
        images=[dict(id='x', file_name='sub\\é.jpg', height=4, width=6)],
        categories=[dict(id=5, name='zèbre')],
        annotations=[
            dict(common, segmentation=[[1, 1, 4, 1, 4, 3, 1, 3], [0, 0, 1, 1]]),
            dict(common, segmentation=dict(size=[4, 6], counts=[20, 4]), iscrowd=True),
        ],
    )
    (tmp_path / 'a.json').write_text(json.dumps(content, ensure_ascii=False), encoding)
    dataset = CocoInstanceDataset('a.json', data_root=str(tmp_path))
    found = [(each['bbox'], each['ignore_flag']) for each in dataset.get_data_info(0)['instances']]
    assert found == [([1, 1, 4, 3], 0), ([5, 0, 6, 4], 1)]
    assert dataset.metainfo['classes'] == ['zèbre']


@pytest.mark.parametrize(
    ('part', 'change', 'message'),
    [
        ('images', dict(file_name='gone.png'), 'lists gone.png'),
        ('images', dict(width=50), 'says 50×64'),
        ('images', dict(id=1), 'same id'),
        ('annotations', dict(category_id=99), 'lacks the key or id 99'),
        ('annotations', dict(segmentation=dict(size=[64, 96], counts=[5])), 'not have the size'),
    ],
)
def test_faults_in_coco_files_are_named(scenes, tmp_path, part, change, message):
    root = shutil.copytree(scenes, tmp_path / 'data')
    content = json.loads((root / 'coco.json').read_text())
    content[part][0].update(change)
    (root / 'coco.json').write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        len(InstanceCropDataset(scenes_dataset(root)))


@pytest.mark.parametrize('name', ['a.jpg', 'a.png', 'a.tif', 'a.webp'])
def test_a_turned_photos_size_from_its_header_is_the_size_that_is_read(tmp_path, name):
    tags = Image.Exif()
    tags[0x0112] = 6
    path = save(tmp_path / name, noise_photo((10, 30)), exif=tags)
    assert read_header(path).size == read_photo(path).shape[:2]


def test_the_metric_leaves_crowds_and_unsure_instances_out():
    mask, crowd, unsure = np.zeros((3, 64, 192), bool)
    mask[:, :64], crowd[:, 64:128], unsure[:, 128:] = shapes(3)
    metric = InstanceShapeIoUMetric()
    metric.dataset_meta = dict(classes=['object'])
    found = dict(
        masks=torch.tensor(np.stack([mask, crowd, unsure])),
        labels=torch.zeros(3, dtype=torch.long),
        scores=torch.tensor([0.9, 0.9, 0.4]),
    )
    instances = [instance_of(mask, 0), instance_of(crowd, 0) | {'ignore_flag': 1}]
    metric.process(None, [dict(pred_instances=found, ori_shape=mask.shape, instances=instances)])
    assert metric.results[0][2]['IoU'] == 1


def test_a_class_name_matches_however_its_accent_is_stored():
    write_scenes(Path('scenes'), 1)
    path = Path('scenes/coco.json')
    path.write_text(path.read_text().replace('square', r'carre\u0301'))
    dataset = CocoInstanceDataset('coco.json', data_root='scenes', classes=['carr\u00e9'])
    assert dataset.metainfo['classes'] == ['carr\u00e9']
    assert len(dataset.get_data_info(0)['instances']) == 1
