from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from support import fused_options, noise_photo, tiny_config

from mmpca import InputError
from mmpca.cli import main
from mmpca.datasets.images import read_photo
from mmpca.engine.loading import build_model
from mmpca.engine.onnx_export import export_onnx, open_session
from mmpca.engine.predictor import Predictor


def export(trained, *arguments):
    main(['export', trained.config, trained.checkpoint, *map(str, arguments)])


def agreement(trained, path, rows, columns, count):
    predictor = Predictor(Config.fromfile(trained.config), trained.checkpoint, 'cpu')
    photos = [read_photo(pair.photo) for pair in trained.test_pairs[:count]]
    photos = np.tile(photos, (1, 4, 4, 1))[:, :rows, :columns]
    [labels] = open_session(path).run(['labels'], {'images': photos})
    return np.mean(labels == [predictor(np.ascontiguousarray(photo)) for photo in photos])


def test_onnx_gives_the_same_masks_at_any_batch_and_size(trained):
    export(trained, '-o', 'new/é.onnx')
    assert [path.name for path in Path('new').iterdir()] == ['é.onnx']
    for shape in [(64, 80, 1), (33, 317, 5), (250, 5, 2)]:
        assert agreement(trained, Path('new/é.onnx'), *shape) >= 0.999
    with pytest.raises(SystemExit, match='exists'):
        export(trained, '-o', 'new/é.onnx')


def test_int8_has_integer_weights_and_nearly_the_same_masks(trained, shape_folder):
    import onnx

    export(trained, '--int8', shape_folder / 'images')
    weights = onnx.load('model.onnx').graph.initializer
    assert sum(w.data_type == onnx.TensorProto.INT8 and len(w.dims) == 4 for w in weights) > 10
    assert {w.data_type for w in weights if 'conv_seg' in w.name} == {onnx.TensorProto.FLOAT}
    assert agreement(trained, Path('model.onnx'), 100, 130, 4) > 0.98


STOCK_HEAD = dict(_delete_=True, type='FCNHead', in_channels=32, channels=8, num_classes=3)


@pytest.mark.parametrize(
    'options',
    [
        fused_options() | {'model.data_preprocessor.test_cfg': None},
        {'model.decode_head': STOCK_HEAD, 'model.data_preprocessor.bgr_to_rgb': False},
    ],
    ids=['fused and unpadded', 'stock head on BGR'],
)
def test_other_models_give_the_same_logits(options, tmp_path):
    config = tiny_config('unused', tmp_path, options)
    model = build_model(config, None)
    torch.nn.init.normal_(model.decode_head.conv_seg.weight)
    torch.save(model.state_dict(), 'model.pth')
    export_onnx(model, Path('model.onnx'))
    predictor, photo = Predictor(config, 'model.pth', 'cpu'), noise_photo((77, 150))
    [found] = open_session(Path('model.onnx')).run(['logits'], {'images': photo[None]})
    np.testing.assert_allclose(found, predictor.infer([predictor.prepare(photo)]), atol=1e-3)


def test_a_network_that_depends_on_its_size_is_refused(tmp_path):
    class Brighter(torch.nn.Module):
        def forward(self, images):
            return [
                torch.nn.functional.avg_pool2d(images, 16) + (9 if images.shape[2] > 150 else 0)
            ]

    model = build_model(tiny_config('unused', tmp_path, {'model.decode_head.in_channels': 3}), None)
    model.backbone = Brighter()
    torch.nn.init.normal_(model.decode_head.conv_seg.weight)
    with pytest.raises(InputError, match='free image size'):
        export_onnx(model, Path('model.onnx'))


def test_sliding_windows_are_refused_and_leave_no_file(trained):
    with pytest.raises(SystemExit, match='mode=whole'):
        export(trained, '--cfg-options', 'model.test_cfg.mode=slide')
    assert not any(Path().iterdir())
