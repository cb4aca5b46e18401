"""Writes rivals' bare networks, with random weights, as TorchScript and as ONNX.

`rival_speed.py` runs this with the Python of an environment of their own, for they are no
dependency of mmpca, and `ultralytics` is AGPL:

    python -m venv rivals && rivals/bin/pip install ultralytics 'cellpose<4' 'numpy<2.1' onnx
"""

import os
import sys
from pathlib import Path

import torch
from torch import nn


def yolo_semantic(classes: int) -> nn.Module:
    from ultralytics.nn.tasks import SemanticSegmentationModel

    network = SemanticSegmentationModel('yolo26n-sem.yaml', nc=classes, verbose=False)
    return network.eval().fuse(verbose=False)


class YoloObjects(nn.Module):
    """Its raw outputs: no box is decoded or chosen, and no mask is made."""

    def __init__(self, classes: int) -> None:
        from ultralytics.nn.tasks import SegmentationModel

        super().__init__()
        network = SegmentationModel('yolo26n-seg.yaml', nc=classes - 1, verbose=False)
        network.model[-1].end2end = True
        self.network = network.eval().fuse(verbose=False)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        raw = self.network(images)[1]['one2one']
        return tuple(raw[key] for key in ('boxes', 'scores', 'mask_coefficient', 'proto'))


class Cellpose(nn.Module):
    """Its flows, at the image's own scale and in one piece. They are not followed to masks."""

    def __init__(self, classes: int) -> None:
        from cellpose.models import CellposeModel

        super().__init__()
        self.network = CellposeModel(pretrained_model=False, model_type=None, mkldnn=False).net

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images[:, :2])[0]


NETWORKS = {'YOLO26n-sem': yolo_semantic, 'YOLO26n-seg': YoloObjects, 'Cellpose 3': Cellpose}


def main() -> None:
    name, classes, side, path = sys.argv[1:]
    # Offline, it downloads nothing and sends no analytics.
    folder = str(Path(path).parent)
    os.environ.update(YOLO_OFFLINE='1', YOLO_AUTOINSTALL='0', YOLO_CONFIG_DIR=folder)
    network = NETWORKS[name](int(classes)).eval().requires_grad_(False)
    images = torch.rand(1, 3, int(side), int(side))
    torch.onnx.export(network, (images,), f'{path}.onnx', dynamo=False)
    network.to(memory_format=torch.channels_last)
    torch.jit.trace(network, images, check_trace=False).save(f'{path}.pt')


if __name__ == '__main__':
    main()
