"""How much a model from `mmpca train --denoiser` improves the masks of other models."""

import argparse
from pathlib import Path

import mmpca  # isort: skip  (MMSeg's models import only after it)
import numpy as np
import presets
from mmengine.config import Config

from mmpca.denoising.photo_denoiser import PhotoDenoiser
from mmpca.engine.predictor import Predictor
from mmpca.shape import iou
from mmpca.shape.masks import resize_mask
from mmpca.utils.tables import markdown_table


def trained_in(work_dir: Path) -> tuple[Config, Path]:
    """Its model file, or for a peer, which has none, its last checkpoint."""
    weights = work_dir / 'model.safetensors'
    config = Config.fromfile(min(work_dir.glob('*.py')))
    return config, weights if weights.exists() else presets.last_checkpoint(work_dir) or weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add('data', type=Path, help='the data set')
    add('denoiser', type=Path, help='its work folder')
    add('segmenters', type=Path, nargs='+', help='their work folders')
    options = parser.parse_args()
    samples = mmpca.read_data(options.data).test
    truths = [sample.stored_labels() == 1 for sample in samples]
    mend = PhotoDenoiser(*trained_in(options.denoiser))

    def scores(masks: list[np.ndarray]) -> np.ndarray:
        pairs = zip(masks, truths, strict=True)
        return np.array([iou(resize_mask(mask, truth.shape), truth) for mask, truth in pairs])

    def row(name: str, masks: list[np.ndarray]) -> list[str]:
        before = scores(masks)
        after = scores([mend(mask, s.path) for mask, s in zip(masks, samples, strict=True)])
        error = 1 - before.mean()
        removed = f'{(after - before).mean() / error:.0%}' if error else ''
        harmed = f'{np.mean(after < before - 0.01):.0%}'
        return [name, f'{before.mean():.3f}', f'{after.mean():.3f}', removed, harmed]

    rows = [row('The true masks', truths)]
    for folder in options.segmenters:
        segment = Predictor(*trained_in(folder))
        rows.append(row(folder.name, [segment(sample.path) > 0 for sample in samples]))
    print(markdown_table(['Masks', 'IoU', 'Mended', 'Error removed', 'Lost over 0.01'], rows))


if __name__ == '__main__':
    main()
