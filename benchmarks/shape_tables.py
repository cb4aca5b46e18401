"""The paper's Tables 1 and 2, and PCA beside two fixed codes, as Markdown."""

import argparse
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

import cv2
import numpy as np
import scipy.fft

from mmpca.datasets.mask_sources import config_source
from mmpca.datasets.shape_sources import Shape
from mmpca.shape import ShapeBasis, align_shape, fit_basis, iou
from mmpca.shape.masks import resize
from mmpca.utils.tables import markdown_table

PERTURBATIONS = (1, 10, 100, 1000)
# Patch size, shape size, shared, and the paper's IoU for each number of perturbations.
TABLE_1 = (
    (256, 256, False, None),
    (128, 128, False, (0.746, 0.860, 0.872, 0.874)),
    (128, 256, False, (0.864, 0.930, 0.938, 0.939)),
    (64, 256, False, (0.902, 0.964, 0.970, 0.971)),
    (32, 256, False, (0.935, 0.982, 0.987, 0.988)),
    (32, 256, True, (0.984, 0.987, 0.987, 0.987)),
)


def horses(split: str, size: int = 256) -> np.ndarray:
    shapes = config_source('pcaunet_r50_horse', split).shapes
    return np.stack([align_shape(shape.mask, size, 80 * size / 256) for shape in shapes])


def mean_iou(restore: Callable[[np.ndarray], np.ndarray], masks: Iterable[np.ndarray]) -> float:
    return fmean(iou(restore(mask), mask) for mask in masks)


def table_1(options: argparse.Namespace) -> str:
    data = {size: (horses('train', size), horses('test', size)) for size in (128, 256)}
    rows = [
        [str(patch), '1' if shared else '{0}×{0}'.format(size // patch), str(size)]
        for patch, size, shared, _ in TABLE_1
    ]
    for count in options.perturbations:
        for row, (patch, size, shared, paper) in zip(rows, TABLE_1, strict=True):
            (train, test), start = data[size], time.perf_counter()
            basis = fit_basis(train, patch, 64, count, shared)
            taken = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts KiB
            row.append(f'{mean_iou(basis.reconstruct, test):.4f}')
            row[-1] += f' ({paper[PERTURBATIONS.index(count)]:.3f})' if paper else ''
            progress = f'{basis.extra_repr()}, {count} perturbations: {row[-1]} in {taken:.0f} s'
            print(f'{progress}; peak memory so far {peak:.1f} GiB', flush=True)
    return markdown_table(['Patch', 'PCAs', 'Size', *map(str, options.perturbations)], rows)


def table_2(options: argparse.Namespace) -> str:
    """Shapes keep their size in the photo, so that small and thin objects count as they are."""

    def shapes(split: str) -> Iterable[Shape]:
        root = {f'{split}_dataloader.dataset.data_root': options.data_root}
        return config_source(options.config, split, root).shapes

    own = fit_basis((shape.mask for shape in shapes('train')), perturbations=options.perturbations)
    bases = [fit_basis(horses('train')), own]
    scores = defaultdict(list)
    for _, name, mask in shapes(options.split):
        scores[name].append([iou(basis.reconstruct(mask), mask) for basis in bases])
    groups = [
        *sorted(scores.items()),
        ('all', [each for group in scores.values() for each in group]),
    ]
    rows = [
        [name, str(len(group)), *(f'{score:.3f}' for score in np.mean(group, axis=0))]
        for name, group in groups
    ]
    return markdown_table(['Class', 'Shapes', 'Horse basis', 'Own basis'], rows)


def dct_basis(patch_size: int, count: int) -> ShapeBasis:
    """The `count` lowest frequencies."""
    waves = scipy.fft.dct(np.eye(patch_size), norm='ortho', axis=0)
    lowest = np.argsort(np.hypot(*np.indices(waves.shape)).ravel(), kind='stable')[:count]
    return ShapeBasis(np.zeros(patch_size**2), np.kron(waves, waves)[lowest])


def downsampler(factor: int) -> Callable[[np.ndarray], np.ndarray]:
    """It keeps each cell's share of foreground, and enlarges those bilinearly."""

    def restore(mask: np.ndarray) -> np.ndarray:
        small = resize(mask.astype(np.float32), (len(mask) // factor, len(mask) // factor))
        return cv2.resize(small, mask.shape) > 0.5

    return restore


def fixed_codes(options: argparse.Namespace) -> str:
    train, test, rows = horses('train'), horses('test'), []
    for patch, side in ((32, 2), (32, 4), (32, 8), (16, 4), (8, 4)):
        codes = fit_basis(train, patch, side**2), dct_basis(patch, side**2)
        restorers = [*(basis.reconstruct for basis in codes), downsampler(patch // side)]
        rows.append([str(patch), str(side**2), *(f'{mean_iou(r, test):.4f}' for r in restorers)])
    return markdown_table(['Patch', 'Numbers', 'PCA', 'DCT', 'Downsampled'], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(required=True)
    first, second, codes = (tables.add_parser(name) for name in ('table1', 'table2', 'codes'))
    first.add_argument('--perturbations', nargs='+', type=int, choices=PERTURBATIONS)
    first.set_defaults(make=table_1, perturbations=PERTURBATIONS)
    second.add_argument('config', help='its training split gives the own basis')
    second.add_argument('data_root')
    second.add_argument('--split', choices=('train', 'test'), default='test', help='to score')
    second.add_argument('--perturbations', type=int, default=1)
    second.set_defaults(make=table_2)
    codes.set_defaults(make=fixed_codes)
    options = parser.parse_args()
    print(options.make(options))


if __name__ == '__main__':
    main()
