"""How the second step grows with the boxes, and `PCAMaskHead` against Mask R-CNN's head."""

import functools
import tracemalloc
from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData

from mmpca.benchmarking.footprint import peak_bytes
from mmpca.benchmarking.timing import time_in_turn
from mmpca.engine.loading import build_model, ready_to_predict
from mmpca.utils.config_files import read_config

SIDE, COUNTS = 384, (10, 100)
RESNET_18 = {'model.backbone.depth': 18, 'model.neck.in_channels': [64, 128, 256, 512]}


def untrained(name: str, options: dict[str, Any] | None = None) -> Any:
    model = build_model(read_config(name, options), None)
    return ready_to_predict(model, torch.device('cpu'), 'float32')


def random_boxes(count: int) -> list[list[float]]:
    corners = np.random.default_rng(0).uniform(0, SIDE / 3, (count, 4))
    return (corners + np.array([0, 0, 2, 2]) * SIDE / 3).tolist()


def second_step() -> None:
    model, photo = untrained('frcnn-pcaunet_r50_horse'), np.zeros((SIDE, SIDE, 3), np.uint8)
    tasks = {n: functools.partial(model.segment, [photo], [random_boxes(n)]) for n in COUNTS}
    for count, seconds in time_in_turn(tasks, rounds=3, seconds=20).items():
        tracemalloc.start()
        total = peak_bytes(model.segmentor, tasks[count])
        arrays = tracemalloc.get_traced_memory()[1] - count * SIDE**2
        tracemalloc.stop()
        print(
            f'{count} boxes: {1000 * seconds / count:.1f} ms for each; peak {total / 2**20:.0f} '
            f'MiB of weights and tensors, and {arrays / 2**20:.0f} MiB more beside the output masks'
        )


def mask_branch(model: Any, features: Any, count: int) -> None:
    boxes = torch.tensor(random_boxes(count))
    found = InstanceData(bboxes=boxes, labels=torch.zeros(count, dtype=torch.long))
    meta = dict(ori_shape=(SIDE, SIDE), scale_factor=(1, 1))
    model.roi_head.predict_mask(features, [meta], [found], rescale=True)


def mask_heads() -> None:
    tasks = {}
    for name in ('maskrcnn_r50_horse', 'maskrcnn-pca_r50_horse'):
        model = untrained(name, RESNET_18)
        features = model.extract_feat(torch.randn(1, 3, SIDE, SIDE))
        for count in (1, *COUNTS):
            tasks[count, name] = functools.partial(mask_branch, model, features, count)
    for (count, name), seconds in sorted(time_in_turn(tasks, rounds=10, seconds=10).items()):
        print(f'{name}, {count} boxes: {1000 * seconds:.1f} ms from the features to pasted masks')


if __name__ == '__main__':
    with torch.no_grad():
        mask_heads()
        second_step()
