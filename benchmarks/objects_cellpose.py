"""Trains Cellpose 3 from scratch and predicts with it. objects.py runs this in its environment.

python -m venv cellpose && cellpose/bin/pip install 'cellpose<4' 'numpy<2.1'
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import torch

# From 300 epochs on, its learning rate decays at the end. Their length fills the budget.
EPOCHS, BATCH = 300, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='with train.npz, truth.npz and test.npz')
    parser.add_argument('seconds', type=float)
    options = parser.parse_args()

    from cellpose import dynamics, models, train

    images, truth, tests = (
        list(np.load(options.folder / f'{name}.npz').values())
        for name in ('train', 'truth', 'test')
    )
    flows = dynamics.labels_to_flows(truth, device=torch.device('cpu'))  # not counted as training

    def trained(epochs: int, per_epoch: int, count: int) -> tuple[models.CellposeModel, float]:
        model = models.CellposeModel(pretrained_model=False, model_type=None)
        model.net.mkldnn = model.mkldnn = False
        start = time.process_time()
        train.train_seg(
            model.net, images[:count], flows[:count], channels=[0, 0], n_epochs=epochs,
            nimg_per_epoch=per_epoch, min_train_masks=1, save_path=options.folder,
        )  # fmt: skip
        return model, time.process_time() - start

    steps = max(1, round(options.seconds / trained(1, BATCH, BATCH)[1]))
    epochs = min(EPOCHS, steps)
    model, seconds = trained(epochs, BATCH * round(steps / epochs), len(images))
    start, diameter = time.process_time(), model.net.diam_labels.item()
    found = [model.eval(image, channels=[0, 0], diameter=diameter)[0] for image in tests]
    times = dict(seconds=seconds, ms=1000 * (time.process_time() - start) / len(tests))
    np.savez_compressed(options.folder / 'found.npz', *found)
    (options.folder / 'times.json').write_text(json.dumps(times))


if __name__ == '__main__':
    main()
