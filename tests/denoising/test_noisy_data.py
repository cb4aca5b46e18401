import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from denoising_support import on_shapes
from mmengine.config import Config
from mmengine.runner import Runner
from mmseg.registry import DATASETS

from mmpca import InputError
from mmpca.datasets import MaskFolderDataset
from mmpca.denoising.dataset import DenoisingDataset
from mmpca.denoising.transforms import RandomPose
from mmpca.noise import Scene
from mmpca.shape import align_shape

PACK = [dict(type='PackSegInputs')]
ON_THE_FLY = ['SaltAndPepper', 'Circle', 'RealImage', 'Occlusion', 'ThresholdedProbability']


def masks(root, split='train', count=3):
    return dict(type='MaskFolderDataset', data_root=str(root), split=split, indices=count)


def inputs(config, seed, workers, count=6):
    config.train_dataloader.update(num_workers=workers, batch_size=2)
    loader = Runner.build_dataloader(config.train_dataloader, seed)
    batches = itertools.islice(loader, count)
    return [image.numpy().tobytes() for batch in batches for image in batch['inputs']]


def test_the_seed_alone_fixes_the_noise_and_no_draw_repeats(shape_folder):
    config = on_shapes('denoise_pcaunet-gated_r18_horse_all', shape_folder, 1)
    config.train_dataloader.dataset.masks.indices = 2
    alone = inputs(config, 0, 0)
    assert len(set(alone)) == 12  # six passes over two shapes
    assert inputs(config, 0, 2) == inputs(config, 0, 1) == alone
    assert not set(inputs(config, 1, 0)) & set(alone)


@pytest.mark.parametrize('name', ON_THE_FLY)
def test_a_transform_corrupts_the_input_and_leaves_the_label(name, shape_folder):
    step = dict(type=f'{name}Noise', strength=(0.3, 0.5))
    ours = DenoisingDataset(masks(shape_folder, count=1), [step], pipeline=PACK)
    loading = [dict(type='LoadImageFromFile'), dict(type='LoadMask')]
    plain = MaskFolderDataset(str(shape_folder), pipeline=[*loading, step, *PACK])
    truths = ours.object_shapes(0)[0].mask, plain.coding.read(plain.pairs[0].mask)
    np.random.seed(0)
    for dataset, truth in zip((ours, plain), truths, strict=True):
        samples = [dataset[0] for _ in range(4)]
        for sample in samples:
            assert np.array_equal(sample['data_samples'].gt_sem_seg.data[0], truth)
            assert set(sample['inputs'].unique().tolist()) == {0, 255}
        assert any(not np.array_equal(sample['inputs'][0] > 0, truth) for sample in samples)


def test_a_pose_moves_the_label_and_the_photos_noise_together(shape_folder):
    noises = [dict(type='ThresholdedProbabilityNoise', strength=0)]
    pose = dict(type='RandomPose', size=(192, 256), max_degrees=90, max_shift=40, max_stretch=1.3)
    dataset = DenoisingDataset(masks(shape_folder), noises, pose, pipeline=PACK)
    for index in range(3):
        sample = dataset[index]
        label = sample['data_samples'].gt_sem_seg.data[0].bool()
        assert ((sample['inputs'][0] > 0) != label).float().mean() < 0.03


def test_a_stretch_keeps_a_discs_centre_and_area():
    disc = np.hypot(*(np.indices((101, 121)) - np.array([50, 60])[:, None, None])) < 30
    pose = RandomPose(disc.shape, max_stretch=1.3, max_zoom=1, max_shift=0)
    np.random.seed(0)
    factors = []
    for _ in range(20):
        points = np.argwhere(pose(dict(scene=Scene(disc)))['gt_seg_map'])
        assert len(points) == pytest.approx(disc.sum(), rel=0.01)
        assert points.mean(0) == pytest.approx([50, 60], abs=0.1)
        least, most = np.linalg.eigvalsh(np.cov(points.T))
        factors.append((most / least) ** 0.25)
    assert min(factors) < 1.1 and 1.2 < max(factors) < 1.31


def test_aligned_shapes_are_the_slides_and_test_noise_is_fixed(shape_folder):
    options = dict(noises=[dict(type='CircleNoise')], pipeline=PACK, test_mode=True)
    aligned = DenoisingDataset(masks(shape_folder), aligned=True, **options)
    expected = align_shape(DenoisingDataset(masks(shape_folder)).object_shapes(1)[0].mask, 128, 40)
    assert np.array_equal(aligned[1]['data_samples'].gt_sem_seg.data[0], expected)
    assert torch.equal(aligned[1]['inputs'], aligned[1]['inputs'])


def test_training_noise_never_reads_a_test_photo(shape_folder, monkeypatch):
    from mmpca.denoising import scenes

    read, stock = [], scenes.read_photo
    monkeypatch.setattr(scenes, 'read_photo', lambda path: read.append(path) or stock(path))
    DenoisingDataset(masks(shape_folder, count=None), [dict(type='RealImageNoise')], pipeline=PACK)
    assert read == [pair.photo for pair in MaskFolderDataset(str(shape_folder)).pairs]


def test_detection_noise_skips_the_photos_that_the_network_trained_on(shape_folder, trained):
    shutil.copytree(shape_folder, 'copy')
    options = dict(type='DenoisingDataset', noises=[dict(type='DetectionNoise')], pipeline=PACK)
    with pytest.raises(InputError, match='never trained on'):
        detectors = [(trained.config, trained.checkpoint)]
        DATASETS.build(dict(options, masks=masks('copy'), detectors=detectors))
    config = Config.fromfile(trained.config)
    config.train_dataloader.dataset.split = 'tune_train'
    config.dump('part.py')
    detectors = [('part.py', trained.checkpoint)]
    dataset = DATASETS.build(dict(options, masks=masks('copy', count=8), detectors=detectors))
    unseen = MaskFolderDataset('copy', 'tune_val').pairs[:2]
    assert list(map(Path, dataset.scenes)) == [pair.photo.resolve() for pair in unseen]
    sample = dataset[0]
    wrong = (sample['inputs'][0] > 0) != sample['data_samples'].gt_sem_seg.data[0]
    assert 0 < wrong.float().mean() < 0.1
