"""Spawned workers, and a Python that has no `pkgutil.find_loader`."""

import json
import pkgutil
from pathlib import Path

import pytest
from mmdet.datasets import CocoDataset
from mmengine.utils.dl_utils.misc import mmcv_full_available
from torch.utils.data import DataLoader

from mmpca.compat import ops


def test_a_spawned_worker_loads_a_data_set_that_knows_nothing_of_mmpca():
    image = dict(id=7, file_name='a.jpg', width=4, height=4)
    Path('a.json').write_text(json.dumps(dict(images=[image], annotations=[], categories=[])))
    dataset = CocoDataset(ann_file='a.json', data_prefix=dict(img=''), test_mode=True)
    loader = DataLoader(dataset, num_workers=1, collate_fn=list, multiprocessing_context='spawn')
    assert [sample['img_id'] for [sample] in loader] == [7]


def test_the_search_for_compiled_operators_works_without_find_loader(monkeypatch):
    expected = mmcv_full_available()
    monkeypatch.delattr(pkgutil, 'find_loader')
    with pytest.raises(AttributeError):
        mmcv_full_available()
    ops.install()
    assert mmcv_full_available() == expected
