"""The networks on offer. A preset is a function from what the masks need to a `Network`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..utils.choices import Choice
from .plan import Settings

MOBILENET = 'mobilenetv4_conv_small.e2400_r224_in1k'
RESNET = 'resnet18.a1_in1k'
# The channels of the feature maps at strides 2, 4, 8, 16 and 32.
CHANNELS = {MOBILENET: (32, 32, 64, 96, 960), RESNET: (64, 64, 128, 256, 512)}
# Those of the MobileNet's last map, before its widening layer.
NARROW_CHANNELS = 128
DINOV2: Settings = dict(
    type='VisionTransformer',
    img_size=518,
    patch_size=14,
    patch_pad=0,
    patch_bias=True,
    embed_dims=384,
    num_heads=6,
    norm_cfg=dict(type='LN', eps=1e-6),
    init_cfg=dict(type='Pretrained', checkpoint='hf://facebook/dinov2-small'),
)


class Needs(NamedTuple):
    patch_size: int
    is_thin: bool
    has_parts: bool


@dataclass(frozen=True)
class Network:
    """A backbone, what the head reads of it, and how fast each part learns.

    Attributes:
        lr: The backbone's learning rate. `lr_mult` has factors on it, by parameter name.
        steps: The least and the most that it is given on a CPU.
        cost: The time that a pixel takes to train, relative to the other networks.
        tile: The side of a tile at inference. Most images are one tile of the default.
    """

    backbone: Settings
    in_channels: list[int]
    channels: int
    lr: float
    steps: tuple[int, int]
    choice: Choice
    lr_mult: dict[str, float] = field(default_factory=dict)
    top_down_channels: int | None = None
    cost: float = 1
    tile: int = 1280

    def optimiser(self) -> Settings:
        factors = {name: dict(lr_mult=factor) for name, factor in self.lr_mult.items()}
        return dict(
            type='OptimWrapper',
            constructor='GroupingConstructor',
            optimizer=dict(
                type='AdamW', lr=self.lr, betas=(0.9, 0.99), weight_decay=0.05, fused=True
            ),
            paramwise_cfg=dict(custom_keys=factors),
            clip_grad=dict(max_norm=1),
        )


Preset = Callable[[Needs], Network]


THIN = 'The shapes are thin or tiny, so the stage at stride 32 would add only cost.'
LARGE = "Larger shapes need every stage, and batch norm's pretrained statistics are kept."
PARTS = 'Many parts are told apart by their place, which takes a wider head and faster learning.'


def fast(needs: Needs) -> Network:
    if needs.is_thin:
        return Network(
            *_timm(MOBILENET, needs, last_stage=3),
            channels=48,
            lr=6e-4,
            lr_mult={'decode_head': 16},
            steps=(4000, 6000),
            choice=Choice('Network', 'MobileNetV4-S', THIN),
        )
    backbone, in_channels = _timm(MOBILENET, needs, last_stage=4)
    return Network(
        # The first two stages would take a quarter of a step's time to learn next to nothing.
        dict(backbone, frozen_stages=1, widen=False),
        [*in_channels[:-1], NARROW_CHANNELS],
        channels=64 if needs.has_parts else 32,
        top_down_channels=128 if needs.has_parts else 64,
        lr=4e-4 if needs.has_parts else 2e-4,
        lr_mult={'decode_head': 11 if needs.has_parts else 22, '.bn': 10},
        steps=(2800, 4000),
        choice=Choice('Network', 'MobileNetV4-S', PARTS if needs.has_parts else LARGE),
    )


def accurate(needs: Needs) -> Network:
    if needs.is_thin:
        return Network(
            *_timm(RESNET, needs, last_stage=3),
            channels=64,
            lr=1e-3,
            lr_mult={'decode_head': 6},
            steps=(6000, 9000),
            choice=Choice('Network', 'ResNet-18', THIN),
            cost=3,
        )
    edges, in_channels = _timm(RESNET, needs, last_stage=2)
    trained = [f'layers.{block}.' for block in range(8, 12)]
    objects = dict(DINOV2, final_norm=True, out_indices=(5, 8, 11), frozen_exclude=trained)
    reason = 'The first recognises objects, and the second places their edges.'
    return Network(
        dict(type='ParallelBackbones', backbones=dict(resnet=edges, vit=objects)),
        [*in_channels, 384, 384, 384],
        channels=128,
        lr=3e-4,
        lr_mult={'backbone.vit': 0.03, 'decode_head': 10},
        steps=(1000, 1500),
        choice=Choice('Network', 'DINOv2-S beside half a ResNet-18', reason),
        cost=8,
        tile=512,  # self-attention's cost grows with the square of the area
    )


def _timm(name: str, needs: Needs, last_stage: int) -> tuple[Settings, list[int]]:
    """The stages from half a patch's stride on. Stage n has a stride of 2 ** (n + 1)."""
    stages = tuple(range(needs.patch_size.bit_length() - 3, last_stage + 1))
    backbone = dict(
        type='TimmBackbone',
        name=name.partition('.')[0],
        out_indices=stages,
        # Small crops of thin shapes make a batch varied enough for statistics of its own.
        norm_eval=not needs.is_thin,
        init_cfg=dict(type='Pretrained', checkpoint=f'hf://timm/{name}'),
    )
    return backbone, [CHANNELS[name][stage] for stage in stages]


PRESETS: dict[str, Preset] = {'fast': fast, 'accurate': accurate}
DEFAULT_PRESET = 'fast'
# It takes no training steps, and has a planner of its own.
INSTANT = 'instant'
