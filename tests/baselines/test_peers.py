import pytest
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmseg.registry import MODELS
from support import ALL_CONFIGS, load_config

from mmpca.datasets import MaskFolderDataset
from mmpca.models.peer_heads import MAEDecodeHead

PEERS = [
    name
    for name, path in ALL_CONFIGS.items()
    if path.parent.name == 'peers' or ('benchmarks' in path.parts and 'denoise' not in name)
]


@pytest.mark.parametrize('name', PEERS)
def test_each_peer_has_our_data_and_trains_all_of_its_head(name, shape_folder):
    config, ours = load_config(name), load_config('pcaunet-fused_r18_horse')
    steps = config.train_dataloader.dataset.pipeline
    assert [s for s in steps if s['type'] != 'GenerateEdge'] == ours.train_pipeline
    assert config.test_dataloader == ours.test_dataloader
    if '_r18' in name or '_r50' in name:
        twin = load_config(f'pcaunet-fused_r{config.model.backbone.depth}_horse')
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
    weights = [p for key, p in model.decode_head.named_parameters()
               if 'pidnet' not in name or 'conv_seg' not in key]  # fmt: skip
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(loss, weights))


def test_each_token_of_the_mae_decoder_gives_its_own_pixels():
    head = MAEDecodeHead(4, num_layers=0, in_channels=6, channels=5, num_classes=3).eval()
    features = torch.randn(1, 6, 2, 3)
    before = head([features])
    features[0, :, 1, 2] = torch.randn(6)
    expected = torch.zeros(8, 12, dtype=torch.bool)
    expected[4:, 8:] = True
    assert torch.equal((head([features]) != before).any(1)[0], expected)
