"""Train both steps, join them, test and predict, through the commands."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from detection_support import dumped, scenes_dataset, tiny_crops, tiny_detector
from PIL import Image
from support import save
from torchvision.ops import box_iou

import mmpca
from mmpca.cli import main
from mmpca.datasets.instance_masks import decode_mask, encode_mask
from mmpca.detection.crop_dataset import InstanceCropDataset
from mmpca.engine.predictor import Predictor
from mmpca.shape import iou

JOINED = 'frcnn-pcaunet_r50_horse'


@pytest.fixture(scope='module')
def chain(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp('chain')
    steps = dict(detector=tiny_detector('frcnn_r50_horse', scenes, 24), crops=tiny_crops(scenes, 6))
    for name, config in steps.items():
        main(['train', '--work-dir', str(folder / name), dumped(config, folder / f'{name}.py')])
    detector, crops = (str(next((folder / name).glob('*.pth'))) for name in steps)
    config = dumped(tiny_detector(JOINED, scenes), folder / 'joined.py')
    main(['join', config, detector, crops, '-o', str(folder / 'joined.pth')])
    return SimpleNamespace(
        folder=folder, config=config, detector=detector, crops=crops, joined=f'{folder}/joined.pth'
    )


def scores_of(config, checkpoint, *flags):
    main(['test', dumped(config, 'scored.py'), checkpoint, '--work-dir', 'scored', *flags])
    [path] = Path('scored').glob('*/*.json')
    return json.loads(path.read_text())


def test_the_joined_model_segments_and_mmdets_visualiser_draws_it(chain, scenes):
    assert (
        scores_of(tiny_detector(JOINED, scenes), chain.joined, '--show-dir', 'shown')['IoU'] > 0.7
    )
    assert len(list(Path('scored').glob('*/shown/**/*.png'))) == 6


def test_true_boxes_need_no_good_detector(chain, scenes):
    config = tiny_detector(JOINED, scenes)
    config.model.update(true_boxes=True, score_thr=2)
    assert scores_of(config, chain.joined)['IoU'] > 0.85


def test_coco_metric_scores_boxes_and_masks(chain, scenes):
    config = tiny_detector(JOINED, scenes)
    config.model.score_thr = 0.05
    config.test_evaluator = dict(type='CocoMetric', metric=['bbox', 'segm'])
    scores = scores_of(config, chain.joined)
    assert scores['coco/bbox_mAP_50'] > 0.8 and scores['coco/segm_mAP_50'] > 0.8


def test_the_filter_keeps_one_class_by_its_name(chain, scenes):
    config = tiny_detector(JOINED, scenes)
    config.test_dataloader.dataset.classes = ['square']
    with pytest.raises(SystemExit, match=r'finds disc, square, .* set model\.classes'):
        scores_of(config, chain.joined)
    config.model.classes = ['horse']
    with pytest.raises(SystemExit, match='no class horse: its checkpoint names disc, square'):
        scores_of(config, chain.joined)
    config.model.classes = ['square']
    assert scores_of(config, chain.joined)['IoU'] > 0.7


def test_predict_writes_the_single_mask_and_each_instance(chain, scenes):
    large = Image.open(scenes / 'images/0.png').resize((288, 192))
    large.save('large.png')
    main(['predict', chain.config, chain.joined, 'large.png'])
    labels = np.array(Image.open('predictions/masks/large.png'))
    truth = np.array(Image.open(scenes / 'masks/0.png').resize((288, 192), Image.NEAREST))
    instances = json.loads(Path('predictions/instances/large.json').read_text())
    for label, name in enumerate(['disc', 'square'], start=1):
        found = next(each for each in instances if each['class'] == name)
        assert iou(decode_mask(found['segmentation'], truth.shape), truth == label) > 0.6
        assert (labels[truth == label] == label).mean() > 0.6
    with pytest.raises(SystemExit, match='no masks'):
        main(['predict', str(chain.folder / 'detector.py'), chain.detector, 'large.png'])
    with pytest.raises(SystemExit, match='segments crops'):
        main(['predict', str(chain.folder / 'crops.py'), chain.crops, 'large.png'])


def test_crops_can_come_from_the_detectors_boxes(chain, scenes):
    source = scenes_dataset(scenes, indices=4)
    detector = dict(config=str(chain.folder / 'detector.py'), checkpoint=chain.detector)
    true, detected = (
        torch.tensor([dataset.get_data_info(index)['box'] for index in range(8)])
        for dataset in (InstanceCropDataset(source), InstanceCropDataset(source, detector))
    )
    overlaps = box_iou(true, detected).diagonal()
    assert overlaps.min() >= 0.5 and (overlaps < 1).sum() >= 6


def test_the_crop_config_tests_and_shows_by_itself(chain, scenes):
    assert scores_of(tiny_crops(scenes), chain.crops, '--show-dir', 'shown')['IoU'] > 0.85
    assert [Image.open(path).size for path in Path('shown').rglob('*.png')] == [(64, 32)] * 4


def test_mistakes_name_the_fix(chain, scenes):
    for arguments, message in [
        (['train', JOINED], 'train frcnn_r50_horse`, then `mmpca train pcaunet_r50_horse_crops'),
        (['join', chain.config, chain.crops, chain.detector, '-o', 'a.pth'], 'epoch_6.pth lacks'),
        (['join', chain.config, chain.detector, chain.crops, '-o', chain.joined], 'exists'),
        (['join', 'pcaunet_r18_horse', 'a', 'b', '-o', 'a.pth'], 'no TwoStepSegmentor'),
        (['test', chain.config, chain.detector], 'with `mmpca join`'),
        (
            ['train', str(chain.folder / 'detector.py'), '--work-dir', f'{chain.folder}/detector'],
            'holds checkpoints of an earlier run',
        ),
        (
            ['train', f'{chain.folder}/detector.py', '--cfg-options',
             'model.roi_head.bbox_head.num_classes=1'],
            r'set model\.roi_head\.bbox_head\.num_classes=2',
        ),
    ]:  # fmt: skip
        with pytest.raises(SystemExit, match=message):
            main(arguments)
    assert not Path('a.pth').exists()


def test_a_crowded_image_is_not_cut_off_at_the_configs_limits(chain, scenes):
    config = tiny_detector(JOINED, scenes)
    config.test_dataloader.dataset.pipeline[1].scale = (384, 384)
    limits = config.model.detector.test_cfg
    limits.rpn.update(nms_pre=30, max_per_img=10)
    limits.rcnn.max_per_img = 10
    predictor = Predictor(config, chain.joined)
    result = predictor.predict(np.tile(Image.open(scenes / 'images/0.png'), (4, 4, 1)))
    assert 30 <= len(result.instances) <= 40 and result.object_ids.max() >= 30
    assert predictor.model.detector.roi_head.test_cfg.max_per_img == 10


def test_a_test_is_not_cut_off_either_unless_one_object_is_asked_for(chain, scenes):
    image, ids = (Image.open(scenes / f'{folder}/0.png') for folder in ('images', 'masks'))
    offsets = 2 * np.arange(16, dtype=np.uint8).reshape(4, 4).repeat(64, 0).repeat(96, 1)
    ids = np.tile(ids, (4, 4))
    annotations = [
        dict(image_id=0, category_id=[10, 3][n % 2], segmentation=encode_mask(mask))
        for n in range(1, 33)
        if (mask := (ids > 0) & (ids + offsets == n)).any()
    ]
    content = json.loads((scenes / 'coco.json').read_text())
    images = [dict(id=0, file_name='0.png', height=256, width=384)]
    save(Path('crowd/images/0.png'), np.tile(image, (4, 4, 1)))
    Path('crowd/coco.json').write_text(
        json.dumps(content | dict(images=images, annotations=annotations))
    )
    config = tiny_detector(JOINED, scenes)
    config.test_dataloader.dataset.update(data_root='crowd', indices=None)
    config.test_dataloader.dataset.pipeline[1].scale = (384, 384)
    limits = config.model.detector.test_cfg
    limits.rpn.update(nms_pre=30, max_per_img=10)
    for most, (low, high) in {10: (0.7, 1), 1: (0.01, 0.1)}.items():
        limits.rcnn.max_per_img = most
        run = mmpca.test(config, checkpoint=chain.joined, work_dir=f'most_{most}')
        assert low < run.scores['ClassIoU'] < high
