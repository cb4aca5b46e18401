"""Noisy masks as inputs and clean ones as labels, made on the fly."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from mmengine.dataset import BaseDataset, InfiniteSampler
from mmengine.registry import DefaultScope
from mmseg.registry import DATA_SAMPLERS, DATASETS, TRANSFORMS

from ..datasets.shape_sources import Shape
from ..utils.errors import InputError
from ..utils.palette import BINARY_PALETTE
from .scenes import aligned_scene, read_scenes, shape_digest, with_predictions
from .transforms import sample_of


class Draw(NamedTuple):
    """A sample's index, and the seed of all that is random in it."""

    sample: int
    seed: tuple[int, ...]


@DATA_SAMPLERS.register_module()
class SeededSampler(InfiniteSampler):
    """Seeds each draw by the run's seed and its place in the run, whichever worker makes it."""

    def __iter__(self) -> Iterator[Draw]:  # type: ignore[override]
        places = itertools.count(self.rank, self.world_size)
        for place, index in zip(places, self._indices_of_rank(), strict=False):
            yield Draw(index, (self.seed, place))


@DATASETS.register_module()
class DenoisingDataset(BaseDataset):
    """A shape is posed, gets one of `noises` at random, and then goes through the pipeline.

    Args:
        masks: The config of an MMSeg data set, such as `MaskFolderDataset`.
        noises: Configs of noise transforms. With none, the input is the clean shape.
        pose: The config of a transform that moves the clean shape, such as `RandomPose`.
        aligned: Align each shape on 128×128 pixels, in place of resizing its frame to 256.
        detectors: (config, checkpoint) pairs, for `DetectionNoise`.
        **kwargs: `pipeline` and the rest of MMEngine's `BaseDataset`. In `test_mode`, an index
            always gives the same noise.
    """

    METAINFO = dict(classes=['background', 'shape'], palette=BINARY_PALETTE)

    def __init__(
        self,
        masks: dict[str, Any],
        noises: Sequence[dict[str, Any]] = (),
        pose: dict[str, Any] | None = None,
        aligned: bool = False,
        detectors: Sequence[Sequence[str]] = (),
        **kwargs: Any,
    ) -> None:
        with DefaultScope.overwrite_default_scope('mmseg'):  # a detector trains on this too
            self.noises = [TRANSFORMS.build(noise) for noise in noises]
            self.pose = TRANSFORMS.build(pose) if pose else None
        names = [noise.name for noise in self.noises]
        scenes = read_scenes(masks, 'thresholded_probability' in names)
        for config, checkpoint in detectors:
            scenes = with_predictions(scenes, config, checkpoint)
        if 'detection' in names and not any(each.predictions for each in scenes.values()):
            raise InputError(
                'DetectionNoise needs a network that never trained on some of these photos: set '
                "the data set's detectors to [(config, checkpoint), ...]."
            )
        self.scenes = {
            str(path): aligned_scene(scene) if aligned else scene
            for path, scene in scenes.items()
            if not names or any(map(scene.allows, names))
        }
        super().__init__(**kwargs)
        self._metainfo['shape_digests'] = sorted({shape_digest(s.mask) for s in scenes.values()})

    def load_data_list(self) -> list[dict[str, Any]]:
        return [dict(img_path=path) for path in self.scenes]

    def __getitem__(self, key: int | Draw) -> Any:
        if not isinstance(key, Draw) and not self.test_mode:
            return self._sample(key)
        index, seed = key if isinstance(key, Draw) else (key, key % len(self))
        # Every transform, ours or another's, draws from NumPy's global generator, so borrow it.
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            return self._sample(index)
        finally:
            np.random.set_state(state)

    def _sample(self, index: int) -> Any:
        info = self.get_data_info(index)
        sample: Any = info | sample_of(self.scenes[info['img_path']])
        if self.pose:
            sample = self.pose(sample)
        if noises := [noise for noise in self.noises if sample['scene'].allows(noise.name)]:
            sample = noises[np.random.randint(len(noises))](sample)
        if self.test_mode:
            sample['seg_fields'] = []  # the label keeps its size
        return self.pipeline(sample)

    def object_shapes(self, index: int) -> list[Shape]:
        """The sample's clean shape, to fit a basis to."""
        path = self.get_data_info(index)['img_path']
        return [Shape(path, 'shape', self.scenes[path].mask)]
