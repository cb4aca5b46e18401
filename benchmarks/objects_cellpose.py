"""Trains Cellpose 3 from scratch and predicts with it. objects.py runs this in its environment.

python -m venv cellpose && cellpose/bin/pip install 'cellpose<4' 'numpy<2.1'
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

# With over 100 epochs, its learning rate decays at the end. Their length fills the budget.
EPOCHS, BATCH = 300, 8
# Its default may drop many objects of a young network, and 0 drops none. So many images choose.
FLOW_THRESHOLDS, JUDGES = (0.4, 0), 12


def find(model: Any, images: list[np.ndarray], threshold: float) -> list[np.ndarray]:
    options = dict(channels=[0, 0], diameter=model.net.diam_labels.item(), flow_threshold=threshold)
    return [model.eval(image, **options)[0] for image in images]


def best_threshold(model: Any, images: list[np.ndarray], truth: list[np.ndarray]) -> float:
    from cellpose.metrics import average_precision

    some = slice(None, None, math.ceil(len(images) / JUDGES))

    def accuracy(threshold: float) -> float:
        return average_precision(truth[some], find(model, images[some], threshold), 0.5)[0].mean()

    return max(FLOW_THRESHOLDS, key=accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='with train.npz, truth.npz and test.npz')
    parser.add_argument('seconds', type=float, help='of training on a CPU')
    options = parser.parse_args()

    from cellpose import dynamics, models, train

    images, truth, tests = (
        list(np.load(options.folder / f'{name}.npz').values())
        for name in ('train', 'truth', 'test')
    )
    has_gpu = torch.cuda.is_available()
    # Not counted as training.
    flows = dynamics.labels_to_flows(truth, device=torch.device('cuda' if has_gpu else 'cpu'))

    def trained(
        epochs: int, per_epoch: int, count: int, gpu: bool = False
    ) -> tuple[models.CellposeModel, float]:
        model = models.CellposeModel(gpu, pretrained_model=False, model_type=None)
        model.net.mkldnn = model.mkldnn = False
        start = time.perf_counter()
        train.train_seg(
            model.net, images[:count], flows[:count], channels=[0, 0], n_epochs=epochs,
            nimg_per_epoch=per_epoch, min_train_masks=1, save_path=options.folder,
        )  # fmt: skip
        return model, time.perf_counter() - start

    step = min(trained(1, BATCH, BATCH)[1] for _ in range(2))  # the first also warms up
    steps = math.ceil(options.seconds / step)
    per_epoch = math.ceil(steps / EPOCHS)
    epochs = math.ceil(steps / per_epoch)
    model, seconds = trained(epochs, BATCH * per_epoch, len(images), has_gpu)
    threshold = best_threshold(model, images, truth)
    np.savez_compressed(options.folder / 'found.npz', *find(model, tests, threshold))
    notes = dict(steps=epochs * per_epoch, seconds=seconds, cpu_step_seconds=round(step, 3))
    notes['flow_threshold'] = threshold
    (options.folder / 'notes.json').write_text(json.dumps(notes))


if __name__ == '__main__':
    main()
