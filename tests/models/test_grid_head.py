import pytest
import torch
import torch.nn.functional as F
from support import fused_options, shapes, tiny_config, train

from mmpca import InputError
from mmpca.models import PCADecodeHead
from mmpca.shape import align_shape, fit_basis, iou


@pytest.mark.parametrize(('patch', 'grid'), [(16, 4), (64, 1)])
def test_true_coefficients_give_the_mask_stretched_over_the_image(patch, grid):
    masks = torch.tensor(shapes(30))
    basis = fit_basis(masks, patch, 24, perturbations=0, shared=False)
    basis.save('grid.safetensors')
    options = dict(patch_size=patch, num_components=24, basis_file='grid.safetensors')
    head = PCADecodeHead(24, grid=grid, **options)
    head.conv_seg.weight.data = torch.eye(24)[:, :, None, None]
    features = [F.interpolate(basis.encode(masks[:1]), (4, 8))]
    found = head(features, (128, 256)).argmax(1)[0].bool()
    assert iou(found.numpy(), masks[0].numpy().repeat(2, 0).repeat(4, 1)) > 0.88
    with pytest.raises(InputError, match=f'on a {grid}×{grid} grid, but .* and grid to match'):
        PCADecodeHead(24, **options)


@pytest.mark.parametrize(
    'head',
    [
        dict(patch_size=16, grid=4),
        dict(patch_size=64),
        dict(patch_size=128, grid=1),
        fused_options()['model.decode_head'] | dict(grid=8),
    ],
    ids=str,
)
def test_the_hook_fits_each_kind_and_sends_its_pictures(head, shape_folder, tmp_path, monkeypatch):
    # Patches as large as these images are too coarse for a real run, which would be refused.
    monkeypatch.setattr('mmpca.training.hooks.round_trip.MIN_MEAN_IOU', 0)
    runner = train(tiny_config(shape_folder, tmp_path, {'model.decode_head': head}))
    basis = runner.model.decode_head.basis
    assert (basis.source, basis.shared) == ('hook', 'grid' not in head)
    if head.get('grid', 1) > 1:
        assert basis.mean[0, 0].mean() < 0.1 < 0.6 < basis.mean[len(basis.mean) // 2].mean(1).max()
    size = len(basis.mean) * basis.patch_size if 'grid' in head else 64
    unseen = align_shape(shapes(8, seed=3), size, 20 * size / 64)
    mean_shape = basis.decode(0 * basis.encode(unseen)) > 0.5
    assert iou(basis.reconstruct(unseen), unseen) > max(0.75, iou(mean_shape, unseen) + 0.03)
    assert runner.model.cpu().eval()(torch.zeros(1, 3, 64, 96)).shape == (1, 2, 64, 96)
    pictures = sorted(path.name for path in tmp_path.rglob('vis_image/*.png'))
    assert pictures == ['basis_components_0.png', 'basis_spectrum_0.png']
