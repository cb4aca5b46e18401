"""Draws docs/pictures/noises.png: the six noises at three strengths, on a generated shape."""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from train_for import timed_training

from mmpca.benchmarking.noise.scoring import title_of
from mmpca.datasets.images import list_images
from mmpca.datasets.synthetic import write_synthetic_shapes
from mmpca.denoising.scenes import read_scenes, with_predictions
from mmpca.noise import NOISES, Scene, corrupt
from mmpca.shape import iou
from mmpca.utils.config_files import read_config
from mmpca.visualization.denoising import sheet_figure

STRENGTHS = {'Weak': 0.1, 'Medium': 0.28, 'Strong': 0.45}
EPOCHS = (1, 2, 4, 24)


def write_stained_shapes(root: Path, rng: np.random.Generator) -> None:
    """With stains, so that colour alone does not give a shape away."""
    write_synthetic_shapes(root, 80, (128, 128))
    for path in map(str, list_images(root / 'images')):
        stains = sum(cv2.resize(rng.normal(0, 35, (n, n, 3)), (128, 128)) for n in (10, 40))
        cv2.imwrite(
            path, np.add(np.asarray(cv2.imread(path)), stains).clip(0, 255).astype(np.uint8)
        )


def sheet_of(scene: Scene, rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """For each strength, the clean mask and each noise's nearest draw."""
    rows = {name: [scene.mask] for name in STRENGTHS}
    for noise in NOISES:
        draws = [corrupt(scene, noise, rng.uniform(0, 0.55), rng=rng) for _ in range(60)]
        strengths = np.array([1 - iou(noisy, scene.mask) for noisy in draws])
        for name, strength in STRENGTHS.items():
            nearest = abs(strengths - strength).argmin()
            rows[name].append(draws[nearest])
            strengths[abs(strengths - strengths[nearest]) < 0.04] = np.inf  # no look-alike next
    return rows


def largest_miss(rows: dict[str, list[np.ndarray]]) -> float:
    """Two of the noises depend on the photo, so not every scene has all strengths."""
    return max(
        abs(1 - iou(noisy, clean) - STRENGTHS[name])
        for name, (clean, *masks) in rows.items()
        for noisy in masks
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('out', type=Path)
    out, rng = parser.parse_args().out, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, 'shapes')
        write_stained_shapes(root, rng)
        scenes = read_scenes(dict(type='MaskFolderDataset', data_root=str(root), split='test'))
        for epochs in EPOCHS:
            options = {
                'train_cfg.max_epochs': epochs,
                'train_dataloader.dataset.data_root': str(root),
            }
            folder = Path(scratch, str(epochs))
            timed_training(read_config('pcaunet_tiny_synthetic', options), folder, None)
            files = (str(next(folder.glob(pattern))) for pattern in ('*.py', '*.pth'))
            scenes = with_predictions(scenes, *files)
    sheets = [sheet_of(scene, rng) for scene in scenes.values()]
    rows = min(sheets, key=largest_miss)
    sheet_figure(rows, ['Clean', *map(title_of, NOISES)]).savefig(out)


if __name__ == '__main__':
    main()
