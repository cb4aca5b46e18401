"""Making sure that a denoiser is not scored on the shapes that it was trained on."""

from collections.abc import Collection
from pathlib import Path

from mmengine.logging import print_log

from ...denoising.scenes import read_scenes, shape_digest
from ...utils.config_parts import dataset_of
from ...utils.errors import InputError
from ..contestants import Entry
from .benchmark_set import load_setting


def require_unseen(noise_set: Path, entry: Entry) -> None:
    if entry.checkpoint is None:
        return
    trained_on = set(entry.checkpoint.dataset_meta.get('shape_digests') or _from_config(entry))
    shapes = load_setting(noise_set, 'unaligned').shapes
    if seen := sum(shape_digest(shape) in trained_on for shape in shapes):
        raise InputError(
            f'{entry.checkpoint.source} was trained on {seen} of the {len(shapes)} shapes in '
            f'{noise_set}, so its score would be too high: train it without them, or build the set '
            'from other shapes.'
        )


def _from_config(entry: Entry) -> Collection[str]:
    """For a checkpoint of release 0.1, which does not list its shapes."""
    masks = dataset_of(entry.config, 'train').get('masks')
    try:
        scenes = read_scenes(masks, with_probabilities=False) if masks else {}
    except InputError:
        scenes = {}
    if not scenes:
        print_log(f'Cannot check which shapes {entry.path} saw: its data is not here.', 'current')
    return [shape_digest(scene.mask) for scene in scenes.values()]
