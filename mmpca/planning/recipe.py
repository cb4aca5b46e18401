"""How a network sees the data, and the parts of a config that follow from that."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..utils.errors import InputError
from .plan import Settings
from .presets import Needs, Network, Preset
from .schedule import Budget

STRIDE = 32  # of the deepest feature map
# (Patch size, components), cheapest first. The last loses nothing.
BASES = ((8, 16), (4, 10), (4, 16))
SMALL_CROP = 96
# The least width of a head that draws more than one shape in a patch.
MULTICLASS_CHANNELS = 48
TILE_OVERLAP = 128
LARGEST_SIDE = 4096
IMAGENET = dict(
    type='SegDataPreProcessor',
    mean=[123.675, 116.28, 103.53],
    std=[58.395, 57.12, 57.375],
    bgr_to_rgb=True,
)
LOAD_IMAGE, LOAD_MASK, LOAD_OBJECTS, PACK = (
    dict(type=name) for name in ('LoadImageFromFile', 'LoadMask', 'LoadObjects', 'PackSegInputs')
)


def zoom_for(size: Sequence[int], long_side: int | None) -> float:
    return long_side / max(size) if long_side else 1


class Recipe(NamedTuple):
    """What trials choose.

    Attributes:
        long_side: That of a resized image, or None for native resolution.
        crop: A training crop's (height, width).
        is_thin: Whether the network is the preset's one for thin or tiny shapes.
        has_parts: Whether many classes are parts of one object, told apart by where they lie.
    """

    long_side: int | None
    crop: tuple[int, int]
    patch_size: int
    num_components: int
    is_thin: bool
    has_parts: bool

    @classmethod
    def from_stored(cls, stored: Mapping[str, object]) -> 'Recipe':
        """From a plan's `plan_recipe`. It may have come in a model file, so it is checked."""
        match [stored.get(name) for name in cls._fields]:
            case [
                None | int() as side,
                [int(height), int(width)],
                int(p),
                int(q),
                bool(thin),
                bool(parts),
            ]:
                sides = (height, width, STRIDE if side is None else side)
                if (p, q) in BASES and all(STRIDE <= each <= LARGEST_SIDE for each in sides):
                    return cls(side, (height, width), p, q, thin, parts)
        raise InputError("The model's stored plan is damaged: train without --from.")

    def __str__(self) -> str:
        scale = f'side {self.long_side}' if self.long_side else 'native'
        return f'{scale} for thin shapes' if self.is_thin else scale

    @property
    def scale(self) -> str:
        return (
            f'A longer side of {self.long_side} pixels' if self.long_side else 'Native resolution'
        )

    @property
    def basis(self) -> str:
        return f'{self.num_components} components of {self.patch_size}-pixel patches'

    @property
    def crop_size(self) -> str:
        return '{1}×{0} pixels'.format(*self.crop)

    @property
    def resize(self) -> list[Settings]:
        return [dict(type='ResizeLongSide', size=self.long_side)] if self.long_side else []

    @property
    def crop_options(self) -> Settings:
        return dict(size=self.crop, max_shift=min(self.crop) // 10, max_zoom=1.25)

    def network(self, preset: Preset) -> Network:
        return preset(Needs(self.patch_size, self.is_thin, self.has_parts))

    def area(self, size: Sequence[int]) -> float:
        """An image's pixels at this scale."""
        return math.prod(size) * zoom_for(size, self.long_side) ** 2

    def batch_size(self, budget: Budget) -> int:
        return (8 if max(self.crop) <= SMALL_CROP else 4) * budget.batch_factor

    def batch_pixels(self, budget: Budget) -> int:
        return self.batch_size(budget) * math.prod(self.crop)

    def model(self, network: Network, num_classes: int) -> Settings:
        head: Settings = dict(
            type='PCADecodeHead',
            num_classes=num_classes,
            in_channels=network.in_channels,
            in_index=list(range(len(network.in_channels))),
            channels=max(network.channels, MULTICLASS_CHANNELS * (num_classes > 2)),
            patch_size=self.patch_size,
            num_components=self.num_components,
        )
        if network.top_down_channels:
            head['top_down_channels'] = network.top_down_channels
        tile, stride = (network.tile,) * 2, (network.tile - TILE_OVERLAP,) * 2
        tiled = dict(mode='slide', crop_size=tile, stride=stride, blend=True)
        is_whole = self.long_side and self.long_side <= 2 * network.tile
        return dict(
            type='PCASegmentor',
            data_preprocessor=dict(
                IMAGENET, size_divisor=STRIDE, test_cfg=dict(size_divisor=STRIDE)
            ),
            backbone=network.backbone,
            decode_head=head,
            train_cfg={},
            test_cfg=dict(mode='whole') if is_whole else tiled,
        )
