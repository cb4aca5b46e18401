import pytest
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmseg.registry import MODELS
from support import CONFIGS

from mmpca.datasets import MaskFolderDataset
from mmpca.models.mae_head import MAEDecodeHead

PEERS = sorted(CONFIGS.glob('peers/*.py'))
OURS = Config.fromfile(CONFIGS / 'pcaunet-fused_r18_horse.py')


@pytest.mark.parametrize(
    ('name', 'millions'), [('unet', 126), ('deeplabv3_r50-d8', 42), ('mae_vit-b', 114)]
)
def test_the_papers_rivals_have_its_sizes(name, millions):
    model = MODELS.build(Config.fromfile(CONFIGS / f'peers/{name}_horse.py').model)
    found = sum(parameter.numel() for parameter in model.parameters()) / 1e6
    assert found == pytest.approx(millions, rel=0.02)


@pytest.mark.parametrize('path', PEERS, ids=lambda path: path.stem)
def test_each_peer_has_our_data_and_trains_all_of_its_head(path, shape_folder):
    config = Config.fromfile(path)
    steps = config.train_dataloader.dataset.pipeline
    assert [s for s in steps if s['type'] != 'GenerateEdge'] == OURS.train_pipeline
    assert config.test_dataloader == OURS.test_dataloader
    if '_r18' in path.stem or '_r50' in path.stem:
        twin = Config.fromfile(CONFIGS / f'pcaunet-fused_r{config.model.backbone.depth}_horse.py')
        assert twin.model.backbone.to_dict().items() <= config.model.backbone.to_dict().items()
        assert (config.optim_wrapper, config.train_cfg) == (twin.optim_wrapper, twin.train_cfg)
    next(step for step in steps if step['type'] == 'RandomWindow')['size'] = (64, 64)
    sample, model = (
        MaskFolderDataset(str(shape_folder)).get_data_info(0),
        MODELS.build(config.model),
    )
    batch = pseudo_collate([Compose(steps)(dict(sample, seg_fields=[])) for _ in range(2)])
    loss, _ = model.parse_losses(model(**model.data_preprocessor(batch, True), mode='loss'))
    # PIDHead inherits a convolution that it never uses.
    weights = [p for name, p in model.decode_head.named_parameters()
               if 'pidnet' not in path.stem or 'conv_seg' not in name]  # fmt: skip
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(loss, weights))


def test_each_token_of_the_mae_decoder_gives_its_own_pixels():
    head = MAEDecodeHead(4, num_layers=0, in_channels=6, channels=5, num_classes=3).eval()
    features = torch.randn(1, 6, 2, 3)
    before = head([features])
    features[0, :, 1, 2] = torch.randn(6)
    expected = torch.zeros(8, 12, dtype=torch.bool)
    expected[4:, 8:] = True
    assert torch.equal((head([features]) != before).any(1)[0], expected)
