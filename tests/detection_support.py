"""Scenes of red discs and blue squares, and detectors that are small enough to learn them here."""

import json
import os

import cv2
import numpy as np
from support import load_config, noise_photo, save

from mmpca.datasets.instance_masks import encode_mask

SIZE = (64, 96)
CLASSES = ['disc', 'square']
NARROW = dict(depth=18, stem_channels=8, base_channels=8, frozen_stages=-1, norm_eval=False,
              init_cfg=None, num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1),
              out_indices=(0, 1, 2))  # fmt: skip


def write_scenes(root, count, seed=0):
    """`images/`, instance-id `masks/` and `coco.json`. Each scene has one object of each class."""
    rng, images, annotations = np.random.default_rng(seed), [], []
    for index in range(count):
        photo, ids = noise_photo(SIZE, seed + index) // 4, np.zeros(SIZE, np.uint8)
        for label, column in enumerate(rng.permutation([24, 72])):
            x, y, radius = map(
                int, (column + rng.integers(-5, 6), *rng.integers((22, 12), (42, 18)))
            )
            if label == 0:
                cv2.circle(ids, (x, y), radius, 1, -1)
            else:
                ids[y - radius : y + radius, x - radius : x + radius] = 2
            mask = ids == label + 1
            photo[mask] += np.uint8([(180, 0, 0), (0, 0, 180)][label])
            annotations.append(
                dict(image_id=index, category_id=7 * label + 3, segmentation=encode_mask(mask))
            )
        save(root / 'images' / f'{index}.png', photo)
        save(root / 'masks' / f'{index}.png', ids)
        images.append(dict(id=index, file_name=f'{index}.png', height=SIZE[0], width=SIZE[1]))
    categories = [dict(id=10, name='square'), dict(id=3, name='disc')]
    content = dict(images=images, annotations=annotations, categories=categories)
    (root / 'coco.json').write_text(json.dumps(content))


def scenes_dataset(root, **options):
    return dict(type='CocoInstanceDataset', data_root=str(root), ann_file='coco.json', **options)


def _test_folder(root):
    """The scenes that a model of `root` has not seen, if there are any."""
    held_out = root.with_name(f'{root.name}_test')
    return held_out if held_out.exists() else root


def tiny_detector(name, root, epochs=1):
    config = _quiet(load_config(name))
    for loader in (config.train_dataloader, config.test_dataloader):
        del loader.dataset['masks']
        loader.dataset.update(scenes_dataset(root))
    config.test_dataloader.dataset.data_root = str(_test_folder(root))
    config.train_dataloader.dataset.pipeline[2:5] = [dict(type='Resize', scale_factor=1.0)]
    config.test_dataloader.dataset.pipeline[1].scale = (96, 96)
    config.test_dataloader.dataset.indices = 6
    detector = config.model.get('detector', config.model)
    detector.backbone.update(NARROW)
    detector.neck.update(in_channels=[8, 16, 32], out_channels=16, start_level=1, num_outs=2)
    detector.rpn_head.update(in_channels=16, feat_channels=16)
    detector.rpn_head.anchor_generator.update(scales=[4], ratios=[1.0], strides=[8, 16])
    for part in ('bbox', 'mask'):
        if head := detector.roi_head.get(f'{part}_head'):
            head.update(in_channels=16, num_classes=2, conv_out_channels=16)
            detector.roi_head[f'{part}_roi_extractor'].update(out_channels=16, featmap_strides=[8])
    detector.roi_head.bbox_head.fc_out_channels = 32
    detector.train_cfg.rcnn.sampler.num = 16
    config.merge_from_dict({'train_cfg.max_epochs': epochs, 'optim_wrapper.optimizer.lr': 5e-3})
    if 'segmentor' in config.model:
        _narrow(config.model.segmentor)
        config.model.crop_size = 32
    return config


def tiny_crops(root, epochs=1):
    config = _quiet(load_config('pcaunet_r50_horse_crops'))
    for loader in (config.train_dataloader, config.test_dataloader):
        loader.dataset.instances = scenes_dataset(root)
        loader.dataset.pipeline[1].size = 32
    config.test_dataloader.dataset.instances.data_root = str(_test_folder(root))
    config.train_dataloader.dataset.pipeline[3].update(size=(32, 32), max_shift=1)
    config.test_dataloader.dataset.indices = 4
    _narrow(config.model)
    config.custom_hooks = [dict(type='PCAFitHook', size=64, scale=20, perturbations=2)]
    config.merge_from_dict({'train_cfg.max_epochs': epochs, 'optim_wrapper.optimizer.lr': 3e-3})
    return config


def dumped(config, path):
    # MMEngine keys its visualisers by name, and would hand on that of the test's last run.
    config.visualizer.name = os.urandom(4).hex()
    config.dump(path)
    return str(path)


def _narrow(segmentor):
    segmentor.backbone.update(NARROW)
    segmentor.decode_head.update(in_channels=32, patch_size=16, num_components=16)


def _quiet(config):
    config.train_dataloader.update(num_workers=0, persistent_workers=False)
    config.test_dataloader.num_workers = 0
    config.default_hooks.checkpoint.interval = 100
    config.default_hooks.precision.precision = 'float32'
    return config
