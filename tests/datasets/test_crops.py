import gc
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader, Dataset

from mmpca.datasets.crops import CacheSteps, ClassWindow
from mmpca.shape import general_basis
from mmpca.shape.round_trip import EXCERPT_SIDE, measure_round_trip, take_excerpts


@given(st.integers(0, 597), st.integers(0, 397), st.integers(0, 99))
def test_an_aimed_window_holds_the_rare_class_with_its_pixels(x, y, seed):
    np.random.seed(seed)
    labels = np.zeros((400, 600), np.uint8)
    labels[y : y + 3, x : x + 3] = 2
    step = ClassWindow(
        (48, 64), rare_classes=[1, 2], share=1, max_degrees=180, outside_colour=(0,) * 3
    )
    result = step(
        dict(img=np.dstack([labels * 100] * 3), gt_seg_map=labels, seg_fields=['gt_seg_map'])
    )
    assert result['img'][result['gt_seg_map'] == 2].mean() > 100


@pytest.mark.parametrize(
    ('max_bytes', 'expected'), [(1000, [0, 1]), (150, [0, 1, 1]), (0, [0, 1, 0, 1])]
)
def test_the_cache_loads_once_what_fits(max_bytes, expected):
    loads = []

    def load(results):
        loads.append(results['sample_idx'])
        return dict(img=np.full(100, results['sample_idx'], np.uint8), seg_fields=[])

    step = CacheSteps([load], max_bytes)
    for index in (0, 1, 0, 1):  # two slices of one file
        result = step(dict(img_path='stack.tif', sample_idx=index))
        assert result['img'][0] == index and result['seg_fields'] == []
        result['seg_fields'].append('changed')
    assert loads == expected


@given(st.integers(0, 999))
def test_a_complete_basis_at_native_scale_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    excerpts = take_excerpts([rng.integers(0, 3, (13, 22), np.uint8)], [1, 2], rng)
    results = measure_round_trip(excerpts, lambda size: 1, general_basis(4, 16))
    assert results == {1: (1, 1, 1), 2: (1, 1, 1)}


def test_an_excerpt_of_a_huge_mask_is_small_and_finds_its_speck():
    mask = np.zeros((3000, 2500), np.uint8)
    mask[2900:2905, 7:12] = 1
    [excerpt] = take_excerpts([mask], [1], np.random.default_rng(0))
    assert excerpt.mask.shape == (EXCERPT_SIDE, EXCERPT_SIDE) and excerpt.mask.sum() == 25
    assert measure_round_trip([excerpt], lambda size: 300 / size[0])[1].objects == 0


class CountedLoads(Dataset):
    def __init__(self, max_bytes):
        self.step, self.loads = CacheSteps([self.load], max_bytes), 0

    def load(self, results):
        self.loads += 1
        return results | dict(img=np.full(100, results['sample_idx'], np.uint8))

    def __getitem__(self, index):
        before = self.loads
        result = self.step(dict(img_path='stack.tif', sample_idx=index))
        return int(result['img'][0]), result['sample_idx'], self.loads - before


@pytest.mark.skipif(sys.platform != 'linux', reason='needs fork')
@pytest.mark.parametrize(('max_bytes', 'loads'), [(500, 0), (0, 15)])
def test_workers_share_one_cache_and_leave_no_file(max_bytes, loads, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    data, order = CountedLoads(max_bytes), list(range(5))
    list(DataLoader(data, None, sampler=order, num_workers=2))
    values, indices, loaded = zip(
        *DataLoader(data, None, sampler=order * 3, num_workers=2), strict=True
    )
    assert list(values) == list(indices) == order * 3 and sum(loaded) == loads
    del data
    gc.collect()
    assert not list(tmp_path.glob('mmpca-*'))
