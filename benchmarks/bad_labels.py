"""How many planted faults `mmpca check --model` ranks among the top tenth of the training images.

A twentieth of the training masks are spoilt, and a model is trained briefly on that copy. A data
set that has a row in bad_labels.json is skipped, and a run that was cut short is resumed.
"""

import argparse
import csv
import shutil
from pathlib import Path

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets
import runs
import scipy.ndimage
from PIL import Image

from mmpca import cli
from mmpca.datasets.masks.coding import IGNORE
from mmpca.datasets.samples import Data
from mmpca.utils.tables import markdown_table

SETS = ('horses', 'camvid', 'kvasir')
MOST_IMAGES, TEST_IMAGES = 400, 20
SPOILT_SHARE = 0.05
# A shift, as a share of the image's longer side.
SHIFTS = (0.03, 0.08)


def _random_pixel(labels: np.ndarray, rng: np.random.Generator) -> tuple[int, ...]:
    """Of any class but 0, so a class or an object is drawn in proportion to its area."""
    return tuple(rng.choice(np.argwhere((labels > 0) & (labels != IGNORE))))


def remove_object(labels: np.ndarray, num_classes: int, rng: np.random.Generator) -> np.ndarray:
    """One connected region takes the classes of its surroundings."""
    pixel = _random_pixel(labels, rng)
    regions, _ = scipy.ndimage.label(labels == labels[pixel])
    unknown = (regions == regions[pixel]) | (labels == IGNORE)
    nearest = scipy.ndimage.distance_transform_edt(unknown, None, False, True)
    return np.where(labels == IGNORE, labels, labels[tuple(nearest)])


def swap_class(labels: np.ndarray, num_classes: int, rng: np.random.Generator) -> np.ndarray:
    """One class and any other change places. With two classes, that inverts the mask."""
    first = labels[_random_pixel(labels, rng)]
    second = (first + rng.integers(1, num_classes)) % num_classes
    table = np.arange(256, dtype=np.uint8)
    table[[first, second]] = second, first
    return table[labels]


def shift_mask(labels: np.ndarray, num_classes: int, rng: np.random.Generator) -> np.ndarray:
    length, angle = rng.uniform(*SHIFTS) * max(labels.shape), rng.uniform(0, 2 * np.pi)
    offset = length * np.sin(angle), length * np.cos(angle)
    return scipy.ndimage.shift(labels, offset, order=0, mode='nearest')


FAULTS = {'missing object': remove_object, 'swapped class': swap_class, 'shift': shift_mask}


def choose_faults(count: int, rng: np.random.Generator) -> dict[int, str]:
    """The kind of fault, by the number of the image. The kinds take turns."""
    chosen = rng.permutation(count)[: round(SPOILT_SHARE * count)]
    return {int(index): list(FAULTS)[turn % len(FAULTS)] for turn, index in enumerate(chosen)}


def write_spoilt_copy(data: Data, folder: Path, seed: int) -> dict[str, str]:
    """Returns the kind of fault, by the image's file name. A few test images stay as they are."""
    rng = np.random.default_rng(seed)
    train = [data.train[index] for index in rng.permutation(len(data.train))[:MOST_IMAGES]]
    splits, faults = dict(train=train, test=data.test[:TEST_IMAGES]), choose_faults(len(train), rng)
    for part in 'images', 'masks':
        (folder / part).mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(train + splits['test']):
        labels = sample.labels()
        if index in faults:
            labels = FAULTS[faults[index]](labels, len(data.classes), rng)
        shutil.copyfile(sample.path, folder / 'images' / sample.path.name)
        Image.fromarray(labels).save(folder / 'masks' / f'{sample.path.stem}.png')
    for name, samples in splits.items():
        (folder / f'{name}.txt').write_text(''.join(f'{each.path.stem}\n' for each in samples))
    return {train[index].path.name: kind for index, kind in faults.items()}


def measure(data: Data, folder: Path, steps: int, seed: int) -> dict[str, object]:
    """Each fault's rank, from 1, and the name that it was given."""
    copy, run, table = folder / 'data', folder / 'run', folder / 'check/suspects.csv'
    faults, model = write_spoilt_copy(data, copy, seed), run / 'model.safetensors'
    if not model.exists():
        mmpca.train(copy, steps=steps, work_dir=run, resume=True, classes=data.classes)
    shutil.rmtree(table.parent, ignore_errors=True)
    outputs = '--suspects', table, '--out', table.with_suffix('.png')
    cli.main(list(map(str, ('check', copy, '--model', model, *outputs))))
    rows = list(csv.DictReader(table.read_text('utf-8-sig').splitlines()))
    found = [
        dict(planted=faults[name], rank=rank, named=row['fault'])
        for rank, row in enumerate(rows, 1)
        if (name := Path(row['image']).name) in faults
    ]
    flagged = sum(bool(row['fault']) for row in rows)
    return dict(images=len(rows), steps=steps, flagged=flagged, faults=found)


def table(results: runs.Results) -> str:
    rows = []
    for name, seeds in results.items():
        for seed, run in seeds.items():
            faults = run['faults']
            top = [each for each in faults if each['rank'] <= run['images'] / 10]
            by_kind = [
                '{} of {}'.format(
                    *(sum(f['planted'] == kind for f in part) for part in (top, faults))
                )
                for kind in FAULTS
            ]
            named = sum(each['named'] == each['planted'] for each in faults)
            others = run['flagged'] - sum(bool(each['named']) for each in faults)
            counts = run['images'], f'{len(top)} of {len(faults)}', *by_kind, named, others
            rows.append([name, seed, *map(str, counts)])
    header = (
        'Data',
        'Seed',
        'Images',
        'In the top tenth',
        *FAULTS,
        'Named rightly',
        'Others flagged',
    )
    return markdown_table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('data', type=Path, help="the folder of the data sets' folders")
    add('--sets', nargs='+', choices=presets.SETS, default=SETS)
    add('--steps', type=int, default=500)
    add('--seed', type=int, default=0)
    add('--work-dir', type=Path, default=Path('work_dirs/bad_labels'))
    add('--results', type=Path, default=Path(__file__).with_suffix('.json'))
    options = parser.parse_args()
    for name in options.sets:
        if str(options.seed) not in runs.read_results(options.results).get(name, {}):
            folder = options.work_dir / f'{name}_{options.seed}_{options.steps}'
            row = measure(presets.data_of(options.data, name), folder, options.steps, options.seed)
            runs.record(options.results, name, str(options.seed), row)
    print(table(runs.read_results(options.results)))


if __name__ == '__main__':
    main()
