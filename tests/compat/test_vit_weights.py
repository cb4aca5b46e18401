import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from mmseg.models import VisionTransformer

WIDTH = 8
VIT = ('layernorm_before', 'layernorm_after', 'intermediate.dense', 'output.dense')
DINO = ('norm1', 'norm2', 'mlp.fc1', 'mlp.fc2')


@pytest.mark.parametrize(('prefix', 'names'), [('vit.', VIT), ('', DINO)], ids=['vit', 'dinov2'])
def test_mmsegs_vit_computes_what_the_hubs_weights_mean(prefix, names):
    """The reference below makes up each weight as it comes to it, under the hub's name."""
    weights = {}

    def new(name, *shape):
        return weights.setdefault(prefix + name, torch.randn(shape) / 2)

    def linear(name, x, width=WIDTH):
        return F.linear(x, new(f'{name}.weight', width, x.shape[-1]), new(f'{name}.bias', width))

    def norm(name, x):
        return F.layer_norm(x, (WIDTH,), new(f'{name}.weight', WIDTH), new(f'{name}.bias', WIDTH))

    def scale(name, x):
        return x * new(f'{name}.lambda1', WIDTH) if names is DINO else x

    image, embed = torch.randn(1, 3, 8, 8), 'embeddings.patch_embeddings.projection'
    x = F.conv2d(image, new(f'{embed}.weight', WIDTH, 3, 4, 4), new(f'{embed}.bias', WIDTH), 4)
    x = torch.cat([new('embeddings.cls_token', 1, 1, WIDTH), x.flatten(2).mT], 1)
    x = x + new('embeddings.position_embeddings', 1, 5, WIDTH)
    for block in ('encoder.layer.0', 'encoder.layer.1'):
        before, after, wide, narrow = (f'{block}.{name}' for name in names)
        parts = [
            linear(f'{block}.attention.attention.{part}', norm(before, x))
            for part in ('query', 'key', 'value')
        ]
        attended = linear(f'{block}.attention.output.dense', F.scaled_dot_product_attention(*parts))
        x = x + scale(f'{block}.layer_scale1', attended)
        hidden = F.gelu(linear(wide, norm(after, x), 4 * WIDTH))
        x = x + scale(f'{block}.layer_scale2', linear(narrow, hidden))
    expected = norm('layernorm', x)[:, 1:].mT.reshape(1, WIDTH, 2, 2)

    safetensors.torch.save_file(weights, 'model.safetensors')
    vit = VisionTransformer(
        img_size=8, patch_size=4, embed_dims=WIDTH, num_layers=2, num_heads=1, patch_bias=True,
        final_norm=True, init_cfg=dict(type='Pretrained', checkpoint='model.safetensors'),
    )  # fmt: skip
    vit.init_weights()
    torch.testing.assert_close(vit(image)[0], expected, atol=1e-4, rtol=1e-4)
