"""The hub's ViT, MAE and DINOv2 weights under the names of MMSeg's `VisionTransformer`."""

import itertools
from typing import Any

import torch
from mmengine.runner import CheckpointLoader
from mmseg.models.backbones import vit

Weights = dict[str, torch.Tensor]

# MMSeg's name, then the names that it has in ViT and MAE, and in DINOv2.
BLOCK_LAYERS = {
    'ln1': ('layernorm_before', 'norm1'),
    'attn.attn.out_proj': ('attention.output.dense',),
    'ln2': ('layernorm_after', 'norm2'),
    'ffn.layers.0.0': ('intermediate.dense', 'mlp.fc1'),
    'ffn.layers.1': ('output.dense', 'mlp.fc2'),
}
LAYER_SCALES = {'attn.attn.out_proj': 'layer_scale1', 'ffn.layers.1': 'layer_scale2'}


def with_mmseg_names(weights: Weights) -> Weights:
    """The encoder's weights if these are from such a model; any others, unchanged."""
    hub = {name.removeprefix('vit.'): tensor for name, tensor in weights.items()}
    if 'embeddings.cls_token' not in hub:
        return weights
    named = {
        'cls_token': hub['embeddings.cls_token'],
        'pos_embed': hub['embeddings.position_embeddings'],
    }
    for kind in ('weight', 'bias'):
        named[f'patch_embed.projection.{kind}'] = hub[
            f'embeddings.patch_embeddings.projection.{kind}'
        ]
        named[f'ln1.{kind}'] = hub[f'layernorm.{kind}']
    for index in itertools.count():
        prefix = f'encoder.layer.{index}.'
        block = {name.removeprefix(prefix): hub[name] for name in hub if name.startswith(prefix)}
        if not block:
            break
        named |= {f'layers.{index}.{name}': tensor for name, tensor in _block(block).items()}
    return named


def _block(hub: Weights) -> Weights:
    named = {}
    for kind in ('weight', 'bias'):
        named[f'attn.attn.in_proj_{kind}'] = torch.cat(
            [hub[f'attention.attention.{part}.{kind}'] for part in ('query', 'key', 'value')]
        )
        for layer, aliases in BLOCK_LAYERS.items():
            [tensor] = [hub[f'{alias}.{kind}'] for alias in aliases if f'{alias}.{kind}' in hub]
            # MMSeg's blocks have no layer scale, so it goes into the layer before it.
            if (scale := hub.get(f'{LAYER_SCALES.get(layer)}.lambda1')) is not None:
                tensor = tensor * (scale[:, None] if kind == 'weight' else scale)
            named[f'{layer}.{kind}'] = tensor
    return named


class RenamingLoader:
    """The loader of `VisionTransformer` alone: all other models get a file's own names."""

    @staticmethod
    def load_checkpoint(*args: Any, **kwargs: Any) -> Weights:
        return with_mmseg_names(CheckpointLoader.load_checkpoint(*args, **kwargs))


vit.CheckpointLoader = RenamingLoader
