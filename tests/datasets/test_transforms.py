import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import noise_photo, shapes

from mmpca import InputError
from mmpca.datasets import JitterColour, LoadMask, RandomWindow, ResizeLongSide
from mmpca.shape import iou


def sample_of(mask):
    photo = np.uint8(mask * 255)[:, :, None].repeat(3, 2)
    return dict(img=photo, gt_seg_map=np.uint8(mask), seg_fields=['gt_seg_map'])


@given(seed=st.integers(0, 1000), long_side=st.integers(120, 300))
def test_photo_and_mask_move_together(seed, long_side):
    np.random.seed(seed)
    sample = ResizeLongSide(long_side)(sample_of(shapes(1, (150, 200), seed)[0]))
    assert sample['img'].shape[1] == long_side
    sample = RandomWindow((160, 192), outside_colour=(0, 0, 0))(sample)
    assert sample['gt_seg_map'].shape == sample['img_shape'] == (160, 192)
    assert iou(sample['img'][:, :, 0] > 127, sample['gt_seg_map'] == 1) > 0.95


def test_a_still_window_centres_the_photo_and_ignores_what_is_outside():
    [mask] = shapes(1)
    window = RandomWindow((68, 70), max_zoom=1, max_degrees=0, max_shift=0, flip=False)
    expected = np.pad(np.uint8(mask), ((2, 2), (3, 3)), constant_values=255)
    assert np.array_equal(window(sample_of(mask))['gt_seg_map'], expected)


def test_colour_jitter_scales_with_its_strength():
    np.random.seed(0)
    photo = noise_photo((20, 20))
    changes = [
        np.abs(JitterColour(s)(dict(img=photo))['img'] - photo.astype(int)).mean()
        for s in (0, 0.01, 0.5)
    ]
    assert changes[0] == 0 and changes[1] < 3 < changes[2]


def test_load_mask_never_guesses_from_one_file():
    with pytest.raises(InputError, match=r'a\.png.*MaskFolderDataset'):
        LoadMask()(dict(seg_map_path='a.png'))


def test_a_mirrored_crop_swaps_sided_labels_but_not_object_ids():
    np.random.seed(0)
    labels = np.uint8([[1, 1, 0, 255, 2, 2]] * 4)
    ids = labels.astype(np.int32) * 1000
    step = RandomWindow((4, 8), max_zoom=1, max_degrees=0, max_shift=0, mirror_labels=[0, 2, 1])
    fields = dict(gt_seg_map=labels, ids=ids, seg_fields=['gt_seg_map', 'ids'])
    crops = [step(dict(img=labels, **fields)) for _ in range(12)]
    assert {(*each['gt_seg_map'][0].tolist(), *each['ids'][0, :2].tolist()) for each in crops} == {
        (255, 1, 1, 0, 255, 2, 2, 255, 0, 1000),
        (255, 1, 1, 255, 0, 2, 2, 255, 0, 2000),
    }


def test_turned_crops_stay_on_a_long_strip():
    np.random.seed(0)
    strip, step = sample_of(np.ones((48, 3000))), RandomWindow((64, 256), max_shift=6)
    assert min((step(dict(strip))['gt_seg_map'] == 1).mean() for _ in range(30)) > 0.4


def test_colour_jitter_keeps_the_objects_of_a_dark_image():
    np.random.seed(0)
    image = np.full((16, 16, 3), 5, np.uint8)
    image[:8] = 30
    assert min(np.ptp(JitterColour(0.3)(dict(img=image))['img'][..., 1]) for _ in range(50)) > 10
