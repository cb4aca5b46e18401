"""A mask data set in memory, with all that its noises need, in either setting."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.logging import print_log
from mmengine.registry import DATASETS

from ..datasets.images import read_photo, swap_red_and_blue
from ..datasets.masks.coding import IGNORE
from ..datasets.shape_sources import read_labels
from ..engine.predictor import Predictor
from ..noise import Scene, foreground_probability
from ..shape.alignment import ALIGNED_SCALE, ALIGNED_SIZE, alignment_matrix
from ..shape.masks import resize, resize_mask, size_for_long_side
from ..utils.config_files import read_config
from ..utils.config_parts import config_scope, unwrap_dataset
from ..utils.errors import InputError
from ..utils.progress import progress

# The longer side of a mask that is not aligned.
UNALIGNED_SIDE = 256
CLUSTERS = (8, 24, 72)

Scenes = dict[Path, Scene]


def read_scenes(masks: dict[str, Any], with_probabilities: bool = True) -> Scenes:
    """The unaligned scene of each photo that has an object, from the config of an MMSeg data set.

    All classes but 0 are the object. The photos to threshold are those of this split alone.
    """
    config = {'pipeline': [dict(type='LoadMask')], **masks, '_scope_': 'mmseg'}
    parts = unwrap_dataset(DATASETS.build(config))
    samples = [(part, index) for part in parts for index in range(len(part))]
    scenes, greys = {}, []  # type: ignore[var-annotated]
    for number, (part, index) in enumerate(progress(samples, 'Reading shapes', len(samples))):
        path, labels = Path(part.get_data_info(index)['img_path']), read_labels(part, index)
        size = size_for_long_side(labels.shape, UNALIGNED_SIDE)
        mask = resize_mask((labels != 0) & (labels != IGNORE), size)
        photo, rng = (
            resize(swap_red_and_blue(read_photo(path)), size),
            np.random.default_rng(number),
        )
        greys.append(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY))
        if mask.any():
            maps = probability_maps(mask, photo, CLUSTERS if with_probabilities else (), rng)
            scenes[path.resolve()] = Scene(mask, greys, maps)
    if not scenes:
        raise InputError(f'All masks are empty, such as that of {path}: check mask_values.')
    return scenes


def probability_maps(
    mask: np.ndarray, photo: np.ndarray, clusters: Sequence[int], rng: np.random.Generator
) -> list[np.ndarray]:
    maps = (foreground_probability(mask, photo, count, rng=rng) for count in clusters)
    return [np.rint(255 * each).astype(np.uint8) for each in maps]


def with_predictions(scenes: Scenes, config_name: str, checkpoint: str) -> Scenes:
    """Add a network's mask to each scene whose photo is not in that config's training set."""
    config = read_config(config_name)
    if not config.get('train_dataloader'):
        raise InputError(
            f'{config_name} has no train_dataloader to tell which photos it has seen: give the '
            'config that training left in the work folder.'
        )
    with config_scope(config):
        seen = set(_photo_keys(DATASETS.build(config.train_dataloader.dataset)))
    unseen = [path for path in scenes if _photo_key(path) not in seen]
    print_log(f'{checkpoint} never trained on {len(unseen)} of {len(scenes)} photos.', 'current')
    predictor, scenes = Predictor(config, checkpoint), dict(scenes)
    for path in progress(unseen, 'Predicting', len(unseen)):
        scene = scenes[path]
        predicted = resize_mask(predictor(read_photo(path)) > 0, scene.mask.shape)
        scenes[path] = replace(scene, predictions=[*scene.predictions, predicted])
    return scenes


def shape_digest(mask: np.ndarray) -> str:
    """Of an unaligned scene's mask, by which a benchmark recognises training shapes."""
    return hashlib.sha256(f'{mask.shape}'.encode() + np.packbits(mask).tobytes()).hexdigest()[:12]


def aligned_scene(scene: Scene) -> Scene:
    matrix = alignment_matrix(scene.mask, ALIGNED_SIZE, ALIGNED_SCALE)
    return scene.warped(matrix, (ALIGNED_SIZE, ALIGNED_SIZE))


def _photo_keys(dataset: Any) -> Iterator[int]:
    for part in unwrap_dataset(dataset):
        yield from (_photo_key(Path(part.get_data_info(i)['img_path'])) for i in range(len(part)))


def _photo_key(path: Path) -> int:
    """By content, so that a copy in another folder counts as seen."""
    return hash(path.read_bytes())
