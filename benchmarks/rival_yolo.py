"""Writes YOLO26n-sem's bare network, with random weights, as TorchScript and as ONNX.

`rival_speed.py` runs this with the Python of an environment that has `ultralytics`, which is AGPL
and no dependency of mmpca.
"""

import os
import sys
from pathlib import Path

import torch


def main() -> None:
    folder, (side, *class_counts) = Path(sys.argv[1]), map(int, sys.argv[2:])
    # Offline, it downloads nothing and sends no analytics.
    os.environ.update(YOLO_OFFLINE='1', YOLO_AUTOINSTALL='0', YOLO_CONFIG_DIR=str(folder))
    from ultralytics.nn.tasks import SemanticSegmentationModel

    for count in class_counts:
        network = SemanticSegmentationModel('yolo26n-sem.yaml', nc=count, verbose=False)
        network = network.eval().fuse(verbose=False).requires_grad_(False)
        images = torch.rand(1, 3, side, side)
        torch.onnx.export(network, (images,), folder / f'yolo_{count}.onnx', dynamo=False)
        network.to(memory_format=torch.channels_last)
        torch.jit.trace(network, images, check_trace=False).save(folder / f'yolo_{count}.pt')


if __name__ == '__main__':
    main()
