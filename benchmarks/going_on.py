"""`mmpca train --from` against training afresh, on CamVid with more images and a new class.

The first model sees four fifths of the images, with the pavement labelled as road.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

import mmpca

CLASSES = [
    'sky', 'building', 'pole', 'road', 'pavement', 'tree',
    'sign', 'fence', 'car', 'pedestrian', 'bicyclist',
]  # fmt: skip
VOID, NEW, FORMERLY = 11, 'pavement', 'road'


def write_data(camvid: Path, root: Path, is_first: bool) -> list[str]:
    """Returns the classes. CamVid's validation images are the test split."""
    classes = [name for name in CLASSES if not (is_first and name == NEW)]
    labels = np.full(VOID + 1, 255, np.uint8)
    labels[:VOID] = [classes.index(name if name in classes else FORMERLY) for name in CLASSES]
    for source, split in ('train', 'train'), ('val', 'test'):
        for kind in 'images', 'masks':
            (root / split / kind).mkdir(parents=True)
        for index, image in enumerate(sorted((camvid / 'images' / source).iterdir())):
            if not (is_first and split == 'train' and index % 5 == 4):
                mask = np.array(Image.open(camvid / 'annotations' / source / f'{image.stem}.png'))
                Image.fromarray(labels[mask]).save(root / split / 'masks' / f'{image.stem}.png')
                shutil.copy(image, root / split / 'images')
    return classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('camvid', type=Path, help='the folder camvid11')
    parser.add_argument('--steps', type=int, default=600)
    parser.add_argument('--work-dir', type=Path, default='work_dirs/going_on')
    options = parser.parse_args()
    work, steps = options.work_dir, options.steps
    before = write_data(options.camvid, work / 'before', is_first=True)
    after = write_data(options.camvid, work / 'after', is_first=False)

    first = mmpca.train(work / 'before', classes=before, steps=steps, work_dir=work / 'first')
    runs = {'first model': first}
    for name, count, model in ('--from', steps // 3, first.model_file), ('afresh', steps, None):
        folder = work / name.strip('-')
        runs[name] = mmpca.train(
            work / 'after', classes=after, steps=count, from_model=model, work_dir=folder
        )
    for name, run in runs.items():
        print(f'{name}: {run.steps} steps, mIoU {run.scores["mIoU"]:.3f}')


if __name__ == '__main__':
    main()
