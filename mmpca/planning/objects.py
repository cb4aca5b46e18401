"""The plan for the one-pass object model: a semantic plan, at a scale that suits the objects."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.objects import tells_objects_apart
from ..datasets.reading import read_data
from ..datasets.samples import Data
from ..utils.choices import Choice
from ..utils.classes import BACKGROUND, is_background
from .candidates import Candidate
from .object_candidates import COARSE_ENOUGH, ObjectSizes
from .plan import Settings
from .presets import Network
from .recipe import STRIDE, TILE_OVERLAP, Recipe
from .schedule import Steps
from .semantic import SemanticPlanner
from .symmetry import Augmentation, safe_augmentation
from .trial import Learner, ObjectTrial

MAX_ZOOM, LEAST_CHANNELS = 1.4, 64
# Where batch norm learns: the factors on the backbone's learning rate, and on the head's over that.
THIN_LR, THIN_HEAD_LR = 2.5, 0.4
IMAGES_READ = 32


def read_instance_data(folder: Path, options: Mapping[str, Any]) -> Data:
    """The user's `classes` need not name the background."""
    names = list(options.get('classes') or ())
    named = {'classes': [BACKGROUND, *names]} if names and not is_background(names[0]) else {}
    return read_data(folder, **{'mask_values': 'objects', **options, **named})


class ObjectPlanner(SemanticPlanner):
    """For data from `read_instance_data`."""

    trial = ObjectTrial

    @cached_property
    def sizes(self) -> ObjectSizes:
        return ObjectSizes(self.data, self.splits.samples)

    def candidates(self) -> list[Candidate]:
        return list(map(self.proposer.candidate, self.sizes.recipes()))

    def _safe_recipe(self) -> Recipe:
        return self.sizes.recipes()[0]

    def _recipe_choices(self, recipe: Recipe, reason: str | None) -> list[Choice]:
        small, large = self.sizes.at(recipe.long_side)
        least = f'Any less would leave the small objects under {COARSE_ENOUGH} pixels across.'
        return [
            self._objects_choice(),
            Choice('Scale', recipe.scale, reason or least),
            Choice(
                'Basis', recipe.basis, f'The network sees the small objects at {small:.0f} pixels.'
            ),
            Choice('Crops', recipe.crop_size, f'It sees the large ones at {large:.0f}.'),
        ]

    def _objects_choice(self) -> Choice:
        reason = 'The annotations tell them apart.'
        if not any(map(tells_objects_apart, self.data.train)):
            reason = 'Each is a connected part of a mask.'
            self.data.problems.append(
                'These masks do not number their objects, so objects that touch are learnt as one: '
                'to separate them, give each its own value or colour, or draw it as its own '
                'polygon.'
            )
        return Choice('Objects', f'{len(self.sizes.roots)} were measured', reason)

    def _safe_augmentation(self) -> Augmentation:
        reason = 'The objects lie in all directions.'
        return safe_augmentation(
            self.layout, reason if self.sizes.lie_in_all_directions() else None
        )

    def _limits(self, network: Network) -> tuple[int, int]:
        """A step costs more than a semantic one."""
        return network.steps[0], network.steps[0]

    def _learner(self, recipe: Recipe, **turns: object) -> Learner:
        model, optimiser, (crop, jitter, _), batch_size = super()._learner(recipe, **turns)
        head, tiling = model['decode_head'], model['test_cfg']
        head['type'], crop['max_zoom'] = 'PCAObjectHead', MAX_ZOOM
        if 'crop_size' in tiling:  # some tile must show the whole of each object
            tile = tiling['crop_size'][0]
            widest = self.sizes.extents.max(1) * self.sizes.zooms(recipe.long_side)
            overlap = STRIDE * math.ceil(np.percentile(widest, 99) / STRIDE)
            tiling['stride'] = (tile - min(max(overlap, TILE_OVERLAP), tile // 2),) * 2
        if recipe.is_thin:
            # Padding in ImageNet's grey would outshine dark images in batch norm's statistics.
            (mean, deviation), count = self._own_statistics, self.data.photo_coding.channels
            model['data_preprocessor'].update(mean=[mean] * count, std=[deviation] * count)
            crop['outside_colour'] = (mean,) * 3
            network = recipe.network(self.preset)
            factors = {'decode_head': round(THIN_HEAD_LR * network.lr_mult['decode_head'], 1)}
            optimiser = replace(
                network, lr=round(THIN_LR * network.lr, 6), lr_mult=factors
            ).optimiser()
        else:
            head['channels'] = max(head['channels'], LEAST_CHANNELS)
        return Learner(model, optimiser, [crop, jitter, dict(type='PackObjectInputs')], batch_size)

    @cached_property
    def _own_statistics(self) -> tuple[int, int]:
        """The images' usual mean and standard deviation."""
        read = self.splits.samples[:: math.ceil(len(self.splits.samples) / IMAGES_READ)]
        images = (self.data.photo_coding.encode(each.photo())[::2, ::2] for each in read)
        means, deviations = zip(*((float(i.mean()), float(i.std())) for i in images), strict=True)
        return round(statistics.median(means)), round(max(statistics.fmean(deviations), 1))

    def _settings(
        self, recipe: Recipe, augmentation: Augmentation, steps: Steps, area: float
    ) -> Settings:
        settings = super()._settings(recipe, augmentation, steps, area)
        del settings['tta_pipeline']
        settings['data']['type'] = 'ObjectFolderDataset'
        if self.options.data.get('classes'):
            settings['data']['classes'] = self.data.classes
        for evaluator in {'val_evaluator', 'test_evaluator'} & set(settings):
            settings[evaluator] = dict(type='ObjectMetric')
        settings['custom_hooks'].append(dict(type='PCAFitHook'))
        if 'val_evaluator' in settings:
            settings['custom_hooks'].append(dict(type='ObjectThresholdHook'))
        return settings
